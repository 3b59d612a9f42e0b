"""The chart of how long a job's latest attempts took."""

from datetime import timedelta
from statistics import median_low
from typing import NamedTuple

from whenabouts.records import Record
from whenabouts.rules.statuses import Outcome
from whenabouts.scheduler.facade import Cursor

_LEAST_HEIGHT = 3


class Bar(NamedTuple):
    place: Cursor
    record: Record
    height: float
    """In hundredths of the chart's."""


class Chart(NamedTuple):
    bars: list[Bar]
    """Oldest first."""
    median: timedelta
    longest: timedelta


def duration_chart(attempts: list[tuple[Cursor, Record]]) -> Chart | None:
    timed = [
        (place, record, max(record.finished_at - record.started_at, timedelta()))
        for place, record in reversed(attempts)
        if record.started_at and record.finished_at and record.outcome != Outcome.SKIPPED
    ]
    if len(timed) < 2:
        return None
    lengths = [length for _, _, length in timed]
    full = max(lengths) or timedelta(seconds=1)
    bars = [
        Bar(place, record, max(round(100 * length / full, 1), _LEAST_HEIGHT))
        for place, record, length in timed
    ]
    return Chart(bars, median_low(lengths), max(lengths))
