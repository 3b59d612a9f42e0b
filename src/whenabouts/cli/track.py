"""The hours of one day as a line of characters, and the ruler above such lines."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from whenabouts.queries.days import Day
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import MINUTES_A_DAY

# Each divides one or two hours, so that the ruler's hours fall exactly on a column.
_MINUTES_A_COLUMN = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 40, 60, 120)
_HOURS_A_LABEL = (1, 2, 3, 4, 6, 12)
_LABEL_ROOM = 3

UNICODE = {"tick": "·", "band": "░", "session": "─", "arrow": "→"}
UNICODE |= {"exact": "●", "example": "○", "several": "█", "skipped": "×"}
ASCII = {"tick": ".", "band": "-", "session": "_", "arrow": "->"}
ASCII |= {"exact": "*", "example": "o", "several": "#", "skipped": "x"}
STYLES = {"tick": "dim", "band": "blue", "session": "green", "skipped": "yellow"}
STYLES |= {"exact": "bright_green", "example": "bright_cyan", "several": "green"}


class Scale(NamedTuple):
    """Wall minutes from a row's midnight, so that a day with a clock change lines up too."""

    start: int
    end: int
    step: int
    zone: tzinfo

    @property
    def width(self) -> int:
        return -(-(self.end - self.start) // self.step) + 1

    def column(self, moment: datetime, day: date) -> int:
        return round((_minute(moment, day, self.zone) - self.start) / self.step)

    def hours(self) -> dict[int, int]:
        """The labelled hours, by column."""
        every = next(
            minutes
            for minutes in (hours * 60 for hours in _HOURS_A_LABEL)
            if minutes % self.step == 0 and minutes // self.step >= _LABEL_ROOM
        )
        marked = range(self.start, self.end + 1, every)
        return {(minute - self.start) // self.step: minute // 60 % 24 for minute in marked}

    def has_clock_change(self, day: date) -> bool:
        midnight = datetime.combine(day, time.min, self.zone)
        opens, closes = (midnight + timedelta(minutes=end) for end in (self.start, self.end))
        return opens.utcoffset() != closes.replace(fold=1).utcoffset()

    def ruler(self) -> str:
        line = ""
        for column, hour in self.hours().items():
            line = f"{line:<{column}}{hour:02}"
        return line


def scale_for(days: Sequence[Day], zone: tzinfo, room: int) -> Scale:
    """The finest scale that holds every band and slot in `room` columns."""
    minutes = [
        _minute(moment, day.date, zone)
        for day in days
        for moment in (
            *(end for band in day.bands for end in (band.opens, band.closes)),
            *(slot.at for slot in day.slots),
        )
    ] or [0, MINUTES_A_DAY]
    start = min(minutes) // 60 * 60
    end = max(-(-max(minutes) // 60) * 60, start + 60)
    scales = [Scale(start, end, step, zone) for step in _MINUTES_A_COLUMN]
    return next((scale for scale in scales if scale.width <= room), scales[-1])


def track(day: Day, scale: Scale) -> list[str | None]:
    """What each column shows, as a key of `UNICODE`."""
    parts: list[str | None] = [None] * scale.width
    for column in scale.hours():
        parts[column] = "tick"

    def fill(first: datetime, last: datetime, part: str) -> None:
        for column in range(scale.column(first, day.date), scale.column(last, day.date) + 1):
            parts[column] = part

    running = [slot for slot in day.slots if slot.decision == Decision.RUN]
    if [slot.kind for slot in running] == [RunKind.CHECKIN, RunKind.CHECKOUT]:
        fill(running[0].at, running[1].at, "session")
    for band in day.bands:
        if band.opens < band.closes:
            fill(band.opens, band.closes, "band")
    crowd = Counter(scale.column(slot.at, day.date) for slot in running)
    for slot in day.slots:
        column = scale.column(slot.at, day.date)
        parts[column] = "several" if crowd[column] > 1 else _mark(slot)
    return parts


def _mark(slot: Slot) -> str:
    if slot.decision != Decision.RUN:
        return "skipped"
    return "exact" if slot.exact else "example"


def _minute(moment: datetime, day: date, zone: tzinfo) -> int:
    local = moment.astimezone(zone)
    return (local.date() - day).days * MINUTES_A_DAY + local.hour * 60 + local.minute
