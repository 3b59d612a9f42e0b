"""The work of one transaction: record what finished, fire what is due, claim."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from whenabouts.calendars.loading import CalendarNotReady, load_in_background
from whenabouts.engine.faults import log_fault, try_later
from whenabouts.engine.isolation import CrashIsolation
from whenabouts.engine.tasks import Task, task_for
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob, loaded_job
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job import attempts
from whenabouts.rules.job.endings import plan_next
from whenabouts.rules.job.grouping import begin_waiting
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.statuses import PauseReason, Status

STALE = -1
"""The revision of a copy whose state may be ahead of what was stored."""


class Recorded(NamedTuple):
    refused: list[Task]
    """Tasks that ran, but whose claim was gone, so their results were not recorded."""
    put_off: list[Task]
    """Tasks whose results could not be worked out, and are kept for a later tick."""
    calendars: set[str]
    """The keys of the calendar data that some of those wait for."""
    any_locked: bool
    """Whether some of those wait because another transaction holds their job."""


def record(work: UnitOfWork, finished: Sequence[Task]) -> Recorded:
    """Write down how tasks ended."""
    by_job: dict[int, list[Task]] = {}
    for task in finished:
        by_job.setdefault(task.job_id, []).append(task)
    refused, put_off, calendars = list[Task](), list[Task](), set[str]()
    current = _current_jobs(work, by_job) if by_job else {}
    missing = [job_id for job_id in by_job if job_id not in current]
    locked = work.transaction.jobs.revisions(missing) if missing else {}
    for job_id, tasks in by_job.items():
        loaded = current.get(job_id)
        if loaded is None:
            (put_off if job_id in locked else refused).extend(tasks)
            continue
        try:
            not_ours = []
            for task in tasks:
                if not _record(work, loaded.job, task):
                    not_ours.append(task)
            work.save(loaded)
            refused += not_ours
        except Exception as error:
            if isinstance(error, CalendarNotReady):
                load_in_background(error)
                calendars.add(error.key)
            else:
                log_fault(loaded.row.name, error)
            work.discard(loaded.row.name)
            loaded.revision = STALE
            put_off += tasks
        work.write_ahead()
    return Recorded([task for task in refused if task.result], put_off, calendars, bool(locked))


def is_unchanged(loaded: LoadedJob, revision: int) -> bool:
    """Only then may the copy from the claim be saved: it would overwrite a later edit."""
    return loaded.revision == revision


def _current_jobs(work: UnitOfWork, by_job: dict[int, list[Task]]) -> dict[int, LoadedJob]:
    current, changed = {}, []
    for job_id, revision in work.transaction.jobs.lock_revisions(list(by_job)).items():
        loaded = by_job[job_id][0].loaded
        if is_unchanged(loaded, revision):
            current[job_id] = loaded
            work.note_need(loaded.row)
        else:
            changed.append(job_id)
    for row in work.transaction.jobs.with_ids(changed) if changed else ():
        try:
            current[row.id] = work.load(row)
        except CORRUPT_ROW_ERRORS:
            # The row was damaged under a running attempt, whose result must not be lost with it.
            job = by_job[row.id][0].loaded.job
            job.status, job.reason = Status.PAUSED, PauseReason.CORRUPT
            current[row.id] = loaded_job(row, job)
    return current


def _record(work: UnitOfWork, job: JobState, task: Task) -> bool:
    run = attempts.claimed_run(job, task.attempt.key, task.claim)
    if run is None:
        return False
    if task.result is None:
        attempts.release(job, run, work.context)
        plan_next(job, work.context.now, work.context)
    else:
        attempts.finish(job, run, task.result, work.context)
    return True


class Claims:
    """Fires due jobs, and claims their runs while there is room."""

    def __init__(
        self,
        work: UnitOfWork,
        claim: str,
        free: int,
        ahead: int,
        only_key: str | None,
        isolation: CrashIsolation,
    ) -> None:
        self._isolation = isolation
        self._only_key = only_key
        self._work = work
        self._claim = claim
        self._free = free
        self._ahead = ahead
        self.tasks: list[Task] = []
        self.any_put_off = False

    def take(self, loaded: LoadedJob, has_turn: Container[int] = ()) -> None:
        """`has_turn` holds the ids of the jobs whose group lets them start a run."""
        work, claimed = self._work, len(self.tasks)
        job, now = loaded.job, work.context.now
        try:
            attempts.advance(job, work.context)
            if loaded.row.group_name:
                self._take_in_group(loaded, loaded.row.id in has_turn)
                return
            while (
                run := attempts.startable(job, now, work.max_at_once, self._only_key)
            ) and self._fits(job, run):
                # Only a function runs inside this process, and so can kill it.
                if run.crashes and loaded.row.need and not self._isolation.admit(run, now):
                    continue
                attempts.claim(run, self._claim, now)
                self.tasks.append(task_for(loaded, run, self._claim))
            work.save(loaded)
        except Exception as error:
            del self.tasks[claimed:]
            self.any_put_off = True
            try_later(work, loaded.row, error)

    def _take_in_group(self, loaded: LoadedJob, has_turn: bool) -> None:
        """One run at most, since the job's next run may be younger than another job's."""
        work, job, now = self._work, loaded.job, self._work.context.now
        run = attempts.startable(job, now, work.max_at_once, self._only_key)
        if run and not has_turn:
            begin_waiting(run, now)
        elif run and self._fits(job, run):
            is_suspect = run.crashes and loaded.row.need
            if not is_suspect or self._isolation.admit(run, now):
                attempts.claim(run, self._claim, now)
                work.take_place(job, run)
                self.tasks.append(task_for(loaded, run, self._claim))
        work.save(loaded, waits_for_group=run is not None and not has_turn)

    def _fits(self, job: JobState, run: LiveRun) -> bool:
        if len(self.tasks) < self._free:
            return True
        # A rate counts a start from its claim, so a run with a rate must begin at once.
        if job.policy.group_rate:
            return False
        # A crash cannot tell a claim that was waiting from one that had started. So a run
        # is claimed ahead of a worker only if it can afford to be taken for interrupted.
        can_afford = job.policy.on_crash == "rerun" and run.crashes == 0
        return can_afford and len(self.tasks) < self._free + self._ahead
