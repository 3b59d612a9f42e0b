"""Progress on standard error: one rewritten line on a terminal, or an occasional line in a log.

Rich's progress display prints nothing to a pipe or a log while the work goes on, so it would
replace only the three lines here that rewrite the terminal.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from whenabouts.cli.output import terminal
from whenabouts.messages import Message
from whenabouts.progress import REPORTER

SECONDS_BEFORE_FIRST_REPORT = 1.0
SECONDS_BETWEEN_REWRITES = 0.1
SECONDS_BETWEEN_LINES = 5.0
ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._due = monotonic() + SECONDS_BEFORE_FIRST_REPORT
        self._on_screen = False

    def advance(self, step: Message, done: int, total: int) -> None:
        now = monotonic()
        if now < self._due:
            return
        text = Message("progress.line", step=step, done=done, total=total).render()
        columns = terminal.width(error=True)
        if columns is None or os.getenv("TERM") == "dumb":
            self._due = now + SECONDS_BETWEEN_LINES
            terminal.write([text], error=True)
        else:
            self._due, self._on_screen = now + SECONDS_BETWEEN_REWRITES, True
            # A line that wrapped could not be erased.
            terminal.write([ERASE_LINE + text[: columns - 1]], error=True, end="")

    def clear(self) -> None:
        if self._on_screen:
            self._on_screen = False
            terminal.write([ERASE_LINE], error=True, end="")


@contextmanager
def showing_progress() -> Iterator[None]:
    line = ProgressLine()
    token = REPORTER.set(line)
    try:
        yield
    finally:
        REPORTER.reset(token)
        line.clear()
