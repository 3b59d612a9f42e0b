"""`logs`: what a job printed, or is printing."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from whenabouts.cli.output import formats, terminal
from whenabouts.cli.parsing.base import UsageError, command, flag
from whenabouts.cli.parsing.flags import Number, job_argument, with_scheduler
from whenabouts.messages import Message
from whenabouts.progress import REPORTER
from whenabouts.records import Record
from whenabouts.rules.output import KeptOutput
from whenabouts.rules.statuses import Outcome
from whenabouts.scheduler import Scheduler

POLL_EVERY = 0.4
# An attempt may reach the store a little after one that started later.
_LOOK_BACK = timedelta(seconds=5)


@command(Message("cli_help.logs"), more=Message("cli_help.logs_more"))
@job_argument
@flag("--follow", about=Message("output.help_follow"), is_flag=True)
@flag("--failed", about=Message("cli_help.failed"), is_flag=True)
@flag("--limit", about=Message("cli_help.logs_limit"), metavar="N", type=Number(0), default=10)
@with_scheduler
def logs(
    scheduler: Scheduler, name: str, follow: bool, failed: bool, limit: int, json: bool
) -> None:
    if follow and (failed or json):
        raise UsageError(Message("output.follow_alone", flag="--json" if json else "--failed"))
    records = scheduler.history(name, failed=failed, limit=limit)
    if json:
        terminal.write_json(records)
        return
    if not records:
        terminal.print_line(Message("cli.no_matching_history" if failed else "cli.no_history"))
    if follow:
        _follow(scheduler, name, records)
        return
    for record in reversed(records):
        terminal.write([_heading(record)])
        if record.output:
            terminal.write(terminal.escape_lines(record.output))


def _heading(record: Record) -> str:
    outcome, style = formats.coloured(record.outcome)
    slot = formats.local_timestamp(record.slot, record.timezone)
    parts = ["--", slot, outcome, formats.duration(record), formats.details(record)]
    if record.outcome == Outcome.RUNNING and record.host:
        parts.append(Message("output.process", pid=str(record.pid), host=record.host).render())
    return terminal.styled(terminal.escape(" ".join(filter(None, parts))), style)


def _follow(scheduler: Scheduler, name: str, records: list[Record]) -> None:
    """Until Ctrl-C, or until the reader of a pipe has gone."""
    REPORTER.set(None)  # Progress would be mixed in with the output.
    follower = Follower()
    while terminal.write(follower.new_text(records), end=""):
        time.sleep(POLL_EVERY)
        records = scheduler.history(name, since=follower.since, limit=0)


def _place_in_history(record: Record) -> datetime:
    return max(record.started_at or record.last_slot or record.slot, record.slot)


class Follower:
    """Turns repeated readings of a job's history into text in which nothing is repeated."""

    def __init__(self) -> None:
        self.since: datetime | None = None
        """From when the next reading is needed."""
        self._ended: set[tuple[str, int, datetime | None]] = set()
        self._printed: dict[str, int] = {}
        """By the key of each running attempt, how much of its output has been given."""
        self._last_key: str | None = None
        self._is_line_open = False

    def new_text(self, records: list[Record]) -> Iterator[str]:
        """`records` are newest first."""
        ended, running = set(), []
        for record in reversed(records):
            if record.outcome == Outcome.RUNNING:
                running.append(record)
                continue
            ended.add(attempt := (record.key, record.attempt, record.started_at))
            if attempt not in self._ended:
                yield from self._text_of(record)
        # These come last, since a retry has the key of the attempt that has just ended.
        for record in running:
            yield from self._text_of(record)
        self._ended = ended
        if records:
            places = list(map(_place_in_history, records))
            needed = min([max(places) - _LOOK_BACK, *map(_place_in_history, running)])
            # The first reading had a limit, and what that left out stays out.
            self.since = max(needed, self.since or min(places))

    def _text_of(self, record: Record) -> Iterator[str]:
        start = self._printed.pop(record.key, None)
        kept = KeptOutput.read(record.output or "")
        is_running, text = record.outcome == Outcome.RUNNING, kept.text(start or 0)
        if is_running:
            self._printed[record.key] = max(kept.size, start or 0)
        has_heading = start is None or bool(text and record.key != self._last_key)
        if has_heading:
            yield self._heading_line(record)
        if text:
            self._is_line_open = not text.endswith(("\n", "\r"))
            yield terminal.escape_output(text)
        if not (is_running or has_heading):
            yield self._heading_line(record)

    def _heading_line(self, record: Record) -> str:
        line_end = "\n" if self._is_line_open else ""
        self._last_key, self._is_line_open = record.key, False
        return f"{line_end}{_heading(record)}\n"
