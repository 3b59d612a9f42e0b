"""What a job's history puts on a timeline."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.history import running_entries
from whenabouts.queries.timeline.parts import (
    MAX_COUNTED,
    MISSED,
    WAITED,
    Cell,
    Mark,
    Period,
    Stretch,
    sign_of,
)
from whenabouts.rules.instants import END_OF_TIME, SECOND
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import FAILURES, MISSES
from whenabouts.rules.wording.phrases import length
from whenabouts.store.rows import JobRow
from whenabouts.store.tables.history_stats import HistoryStats

_MAX_READ = 400
_MAX_FAILURES_A_CELL = 2_000
_MAX_SEARCHED_FOR_MISSES = 500


class Past(NamedTuple):
    marks: list[Mark]
    skips: list[Stretch]
    """Records that each stand for several skipped slots."""
    waits: list[Stretch]
    is_whole: bool = True


class HistoryReader:
    def __init__(self, work: UnitOfWork, period: Period) -> None:
        self._work, self._history, self._period = work, work.transaction.history, period
        self._stats = HistoryStats(work.transaction.sql)
        self._failures: dict[int, dict[str, int]] = {}

    def past(self, row: JobRow, start: int, end: int) -> Past:
        rows = self._history.oldest(row.name, start, end, _MAX_READ)
        is_whole = len(rows) < _MAX_READ
        # A run of skips is filed under its last slot, and a wait under its end. Either may come
        # after the period.
        later = self._history.oldest(row.name, end, END_OF_TIME, 1)
        rows += [each for each in later if each.last_slot or each.group_wait]
        entries = [*map(row_entry, rows), *running_entries(self._work, [row])]
        # A slot's last failure is kept beside whatever came of its retry.
        last_attempts = {(e.key, e.manual, e.outcome in FAILURES): e for e in entries}
        marks, skips = [], []
        for entry in last_attempts.values():
            if entry.last_slot and entry.last_slot > entry.slot:
                skips.append(Stretch(entry.slot, entry.last_slot, entry.reason or "", _note(entry)))
            else:
                sign = sign_of(entry.outcome, entry.reason)
                marks.append(Mark(entry.at, sign, entry.kind, _note(entry), entry.attempt))
        return Past(marks, skips, _waits(entries), is_whole)

    def sample(self, name: str) -> Iterator[Cell | Stretch]:
        """For a history too long to read: each cell's first records, failures and misses."""
        now = self._work.context.now
        for start, end in self._period.cells:
            if start > now:
                return
            rows = self._history.oldest(name, start, end, MAX_COUNTED)
            is_whole = len(rows) < MAX_COUNTED
            outcomes: Counter[str] = Counter()
            for row in rows:
                if row.last_slot and row.last_slot > row.slot:
                    yield Stretch(row.slot, row.last_slot, row.reason or "", _note(row_entry(row)))
                else:
                    sign = sign_of(row.outcome, row.reason)
                    outcomes["failed" if sign in FAILURES else sign] += 1
            if not is_whole:
                outcomes |= Counter(failed=self._failures_of(name, start, end))
                outcomes[MISSED] = self._stats.count_skips(
                    name, start, end, MISSES, _MAX_SEARCHED_FOR_MISSES
                )
            yield from sorted(_waits(map(row_entry, rows)), key=lambda w: w.start - w.end)[:1]
            for outcome, number in (+outcomes).items():
                yield Cell(start, min(end, now), outcome, number, is_whole)

    def _failures_of(self, name: str, start: int, end: int) -> int:
        """The index of all failures answers for every job at once, unless it holds too many."""
        if start not in self._failures:
            self._failures[start] = self._stats.first_failures(start, end, _MAX_FAILURES_A_CELL)
        found = self._failures[start]
        if name in found or sum(found.values()) < _MAX_FAILURES_A_CELL:
            return found.get(name, 0)
        return int(self._stats.has_failure(name, start, end))


def _waits(entries: Iterable[HistoryEntry]) -> list[Stretch]:
    waits = []
    for entry in entries:
        if words := _waited(entry):
            wait = entry.group_wait or 0
            # An attempt is filed under its start, and a skip under its slot.
            start = entry.at - wait if entry.started_at else entry.at
            waits.append(Stretch(start, start + wait, WAITED, words))
    return waits


def _waited(entry: HistoryEntry) -> str:
    seconds = (entry.group_wait or 0) // SECOND
    return Message("timeline.waited", length=length(seconds * SECOND)).render() if seconds else ""


def _note(entry: HistoryEntry) -> str:
    message = entry.message.render() if entry.message else ""
    return " · ".join(filter(None, [_waited(entry), message]))
