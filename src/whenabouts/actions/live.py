"""An attempt's output as it is written, which other threads may read meanwhile."""

import codecs
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from whenabouts import log
from whenabouts.actions.context import Attempt
from whenabouts.actions.output import storable
from whenabouts.messages import Message
from whenabouts.rules.output import KeptOutput
from whenabouts.secrets import StreamMask

MAX_LOGGED_LINES_A_SECOND = 2_000
MAX_LOGGED_LINE_LENGTH = 4_000

_Decoder = codecs.getincrementaldecoder("utf-8")


class Excerpt(NamedTuple):
    text: str
    end: int
    """The position from which to read next time."""


class LiveOutput:
    """Secrets are masked on the way in, so no reader ever gets a part of one."""

    def __init__(self, attempt: Attempt, secrets: Iterable[str] = ()) -> None:
        """It becomes the attempt's output."""
        self._decoder = _Decoder("replace")
        self._mask = StreamMask(secrets)
        self._kept = KeptOutput()
        self._copy = _LogCopy(attempt.job) if attempt.shows_output else None
        self._is_closed = False
        # Reentrant, since a finaliser or a signal handler may log in the middle of a write.
        self._lock = threading.RLock()
        attempt.output = self

    @property
    def size(self) -> int:
        return self._kept.size

    def add_bytes(self, chunk: bytes) -> None:
        self.add(self._decoder.decode(chunk))

    def add(self, text: str) -> None:
        with self._lock:
            if not self._is_closed:
                self._keep(self._mask.add(text))

    def read(self, start: int = 0) -> Excerpt:
        with self._lock:
            return Excerpt(self._kept.text(start), self._kept.size)

    def drop_unfinished(self) -> None:
        """Close without the end that is held back in case it is the start of a secret."""
        with self._lock:
            self._mask = StreamMask(())
            self.close()

    def close(self) -> str | None:
        """All that is kept, or None if that is nothing. Later writes are ignored."""
        with self._lock:
            if not self._is_closed:
                self._is_closed = True
                self._keep(self._mask.add(self._decoder.decode(b"", True), is_last=True))
                if self._copy:
                    self._copy.close()
            return self._kept.text() or None

    def _keep(self, text: str) -> None:
        if text := storable(text):
            self._kept.add(text)
            if self._copy:
                self._copy.add(text)


class _LogCopy:
    """Copies lines to the scheduler's log, at a rate that leaves room for the log's own lines."""

    def __init__(self, job: str) -> None:
        self._job = job
        self._unfinished = ""
        self._room = 0
        self._refill_at = 0.0
        self._left_out = 0

    def add(self, text: str) -> None:
        if (now := time.monotonic()) >= self._refill_at:
            self._report_left_out()
            self._room, self._refill_at = MAX_LOGGED_LINES_A_SECOND, now + 1
        *lines, rest = (self._unfinished + text).split("\n", self._room)
        self._room -= len(lines)
        self._left_out += rest.count("\n")
        # One character over the limit shows later that the line was cut.
        self._unfinished = rest.rpartition("\n")[2][: MAX_LOGGED_LINE_LENGTH + 1]
        for line in lines:
            self._log(line)

    def close(self) -> None:
        self._report_left_out()
        if self._unfinished:
            self._log(self._unfinished)

    def _log(self, line: str) -> None:
        if len(line) > MAX_LOGGED_LINE_LENGTH:
            line = line[:MAX_LOGGED_LINE_LENGTH] + "…"
        log.info(Message("output.line", job=self._job, line=line.removesuffix("\r")))

    def _report_left_out(self) -> None:
        if self._left_out:
            log.warn(Message("output.lines_left_out", job=self._job, count=self._left_out))
            self._left_out = 0
