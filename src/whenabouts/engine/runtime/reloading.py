"""Following a job file while the scheduler runs."""

import os

from whenabouts import log
from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError, StoreError
from whenabouts.jobfile.load import JobFile, load_job_file
from whenabouts.messages import Message
from whenabouts.operations.declare import apply_file


class FollowedFile:
    POLL_EVERY = 0.5
    """Seconds. A change is applied once the file has stayed the same for this long."""

    def __init__(self, scheduler: SchedulerContext, path: str | os.PathLike[str]) -> None:
        self._scheduler = scheduler
        self._path = os.path.abspath(path)
        # Noted before reading, so that an edit made while we read is not missed.
        self._applied = self._seen = self._signature()
        self._first = load_job_file(path)
        self.heartbeat = self._first.heartbeat

    def apply(self) -> None:
        self._apply(self._first)
        self._first.declarations = []  # Only its settings are needed from here on.

    def poll(self) -> None:
        signature, before = self._signature(), self._seen
        self._seen = signature
        if signature != before or signature == self._applied:
            return
        try:
            self._reload()
        except ScheduleError as error:
            log.error(Message("log.reload_refused", problem=error.context or error.reason))
        except StoreError:
            return  # The coordinator says what is wrong; the next poll tries again.
        self._applied = signature

    def _reload(self) -> None:
        job_file = load_job_file(self._path)
        if not job_file.declarations:
            raise ScheduleError(Message("log.file_empty", path=self._path))
        if (job_file.store, job_file.source) != (self._first.store, self._first.source):
            log.warn(Message("log.needs_restart", path=self._path))
            job_file.source = self._first.source
        self._apply(job_file)

    def _apply(self, job_file: JobFile) -> None:
        applied, warnings = apply_file(self._scheduler, job_file)
        self.heartbeat = job_file.heartbeat
        for warning in warnings:
            log.warn(warning)
        log.info(
            Message(
                "log.applied",
                path=self._path,
                added=len(applied.added),
                changed=len(applied.changed),
                unchanged=len(applied.unchanged),
                removed=len(applied.removed),
            )
        )

    def _signature(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
