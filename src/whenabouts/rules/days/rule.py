"""The forms of a day rule, as plain data. Each one's `text` parses back to an equal rule."""

from dataclasses import dataclass
from typing import Literal

Period = Literal["week", "month", "quarter", "year"]

WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
MONDAY_TO_FRIDAY, WEEKEND = (0, 1, 2, 3, 4), (5, 6)
LONGEST: dict[Period, int] = {"week": 7, "month": 31, "quarter": 92, "year": 366}


@dataclass(frozen=True)
class DayInterval:
    """`every 3 days`; with `every` at 1, every day."""

    every: int

    @property
    def text(self) -> str:
        return _every(self.every, "day")


@dataclass(frozen=True)
class Weekly:
    """`Mon, Wed`, or `every 2 weeks on Tue`."""

    weekdays: tuple[int, ...]
    """In order, with Monday as 0. Empty means the anchor's weekday."""
    every: int = 1

    @property
    def text(self) -> str:
        if not self.weekdays:
            return _every(self.every, "week")
        names = {MONDAY_TO_FRIDAY: "weekdays", WEEKEND: "weekends"}.get(self.weekdays)
        names = names or ", ".join(WEEKDAY_NAMES[weekday][:3] for weekday in self.weekdays)
        return names if self.every == 1 else f"{_every(self.every, 'week')} on {names}"


@dataclass(frozen=True)
class EveryWorkingDay:
    @property
    def text(self) -> str:
        return "working days"


@dataclass(frozen=True)
class Place:
    """The nth day of a period. With `weekday` or `working`, only such days are counted."""

    number: int
    """1 is the first, and -1 the last."""
    weekday: int | None = None
    working: bool = False
    month: int | None = None
    """In a year: the month, from 1, within which the days are counted."""

    @property
    def text(self) -> str:
        number = _ordinal(self.number)
        if self.weekday is not None:
            place = f"{number} {WEEKDAY_NAMES[self.weekday]}"
        elif self.working:
            place = f"{number} working day"
        elif self.number < 0:
            place = f"{number} day"
        elif self.month:
            return f"{self.number} {MONTH_NAMES[self.month - 1][:3]}"
        else:
            place = number
        month = f" of {MONTH_NAMES[self.month - 1][:3]}" if self.month else ""
        return f"the {place}{month}"


@dataclass(frozen=True)
class InPeriod:
    """`last Friday of the quarter`, `every 3 months on the 15th`, `every year on 29 Feb`."""

    period: Period
    places: tuple[Place, ...]
    """Empty means the anchor's date."""
    every: int = 1

    @property
    def text(self) -> str:
        every = _every(self.every, self.period)
        if not self.places:
            return every
        # Beside other kinds of place, a date needs its noun, or it would borrow theirs.
        mixed = any(place.working or place.weekday is not None for place in self.places)
        places = " and ".join(
            f"{place.text} day"
            if mixed and place.number > 0 and place == Place(place.number)
            else place.text
            for place in self.places
        )
        if self.every > 1 or any(place.month for place in self.places):
            return f"{every} on {places}"
        return f"{places} of the {self.period}"


@dataclass(frozen=True)
class Drawn:
    """`3 random days a week`."""

    count: int
    period: Period

    @property
    def text(self) -> str:
        return f"{self.count} random day{'s' * (self.count > 1)} a {self.period}"


@dataclass(frozen=True)
class Recurrence:
    """An RRULE. The fields are those of RFC 5545, with Monday as weekday 0."""

    text: str
    frequency: Literal["day", "week", "month", "year"]
    every: int = 1
    count: int | None = None
    until: str | None = None
    """As the rule has it: `20271231`, `20271231T090000` or `20271231T090000Z`."""
    week_start: int = 0
    months: tuple[int, ...] = ()
    week_numbers: tuple[int, ...] = ()
    year_days: tuple[int, ...] = ()
    month_days: tuple[int, ...] = ()
    weekdays: tuple[tuple[int, int], ...] = ()
    """Each is a weekday and its number in the period, or 0 for all of them."""
    positions: tuple[int, ...] = ()


DayRule = DayInterval | Weekly | EveryWorkingDay | InPeriod | Drawn | Recurrence


def _every(count: int, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {count} {unit}s"


def _ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_ordinal(-number)} last"
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number}{suffix or 'th'}"
