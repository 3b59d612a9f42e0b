"""What a job's history puts on a timeline."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from whenabouts.persistence.history import row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.history import running_entries
from whenabouts.queries.timeline.parts import MAX_COUNTED, Cell, Mark, Period, Stretch, sign_of
from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import FAILURES
from whenabouts.store.rows import JobRow
from whenabouts.store.tables.history_stats import HistoryStats

_MAX_READ = 400
_MAX_FAILURES_A_CELL = 2_000


class Past(NamedTuple):
    marks: list[Mark]
    skips: list[Stretch]
    """Records that each stand for several skipped slots."""
    is_whole: bool = True


class HistoryReader:
    def __init__(self, work: UnitOfWork, period: Period) -> None:
        self._work, self._history, self._period = work, work.transaction.history, period
        self._failures: dict[int, dict[str, int]] = {}

    def past(self, row: JobRow, start: int, end: int) -> Past:
        rows = self._history.oldest(row.name, start, end, _MAX_READ)
        is_whole = len(rows) < _MAX_READ
        # A run of skips is filed under its last slot, which may come after the period.
        rows += [r for r in self._history.oldest(row.name, end, END_OF_TIME, 1) if r.last_slot]
        entries = [*map(row_entry, rows), *running_entries(self._work, [row])]
        last_attempts = {(entry.key, entry.manual): entry for entry in entries}
        marks, skips = [], []
        for entry in last_attempts.values():
            if entry.last_slot and entry.last_slot > entry.slot:
                skips.append(Stretch(entry.slot, entry.last_slot, entry.reason or "", _note(entry)))
            else:
                sign = sign_of(entry.outcome, entry.reason)
                marks.append(Mark(entry.at, sign, entry.kind, _note(entry), entry.attempt))
        return Past(marks, skips, is_whole)

    def sample(self, name: str) -> Iterator[Cell | Stretch]:
        """For a history too long to read: the first few records of each cell, and its failures."""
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
                outcomes |= Counter(failed=self._failures_in(start, end).get(name, 0))
            for outcome, number in outcomes.items():
                yield Cell(start, min(end, now), outcome, number, is_whole)

    def _failures_in(self, start: int, end: int) -> dict[str, int]:
        if start not in self._failures:
            tallies = HistoryStats(self._work.transaction.sql)
            self._failures[start] = tallies.first_failures(start, end, _MAX_FAILURES_A_CELL)
        return self._failures[start]


def _note(entry: HistoryEntry) -> str:
    return entry.message.render() if entry.message else ""
