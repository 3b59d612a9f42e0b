"""The grammar of one cron field: terms with commas between them."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_LARGEST_STEP = 9999
_MAX_HASHED_TERMS = 6
_DAYS_IN_EVERY_MONTH = 28


@dataclass(frozen=True, eq=False)
class FieldSpec:
    """What a field counts."""

    name: str
    low: int
    size: int
    high: int
    names: tuple[str, ...] = ()

    @property
    def title(self) -> Message:
        return Message(f"cron.field_{self.name}")


_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_WEEKDAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY"

SECONDS = FieldSpec("second", low=0, size=60, high=59)
MINUTES = FieldSpec("minute", low=0, size=60, high=59)
HOURS = FieldSpec("hour", low=0, size=24, high=23)
DAYS = FieldSpec("day", low=1, size=31, high=31)
MONTHS = FieldSpec("month", low=1, size=12, high=12, names=tuple(_MONTHS.split()))
WEEKDAYS = FieldSpec("weekday", low=0, size=7, high=7, names=tuple(_WEEKDAYS.split()))


class Span(NamedTuple):
    """`5`, `1-5`, `*/15` or `FRI-MON`. A hashed one leaves its start to the seed."""

    first: int
    last: int
    step: int | None = None
    hashed: bool = False

    def choices(self, unit: FieldSpec) -> list[list[int]]:
        """Each set of values that the span may stand for: just one, unless it is hashed."""
        end = self.last if self.first <= self.last else self.last + unit.size
        # The slice keeps `0-7` from counting Sunday twice.
        run = [unit.low + (n - unit.low) % unit.size for n in range(self.first, end + 1)]
        run = run[: unit.size]
        if not self.hashed:
            return [run[:: self.step]]
        step = min(self.step or len(run), len(run))
        return [run[start::step] for start in range(step)]


class Rule(Enum):
    LAST = auto()  # L, L-3
    LAST_WEEKDAY = auto()  # LW
    NEAREST_WEEKDAY = auto()  # 15W
    LAST_OF = auto()  # FRIL
    NTH_OF = auto()  # MON#2


class SpecialDay(NamedTuple):
    """A day that depends on the month. `number` is a date, a weekday or days before the last."""

    rule: Rule
    number: int = 0
    nth: int = 0


Term = Span | SpecialDay

_VALUE = "[0-9]+|[A-Z]{3,}"
_RANGE = re.compile(rf"({_VALUE})(?:-({_VALUE}))?")
_HASH = re.compile(rf"H(?:\(({_VALUE})-({_VALUE})\))?")
_TILDE = re.compile(rf"({_VALUE})?~({_VALUE})?")
_LAST = re.compile("L(?:-([0-9]+))?")
_NEAREST = re.compile("([0-9]+)W")
_LAST_OF = re.compile(rf"({_VALUE})L")
_NTH_OF = re.compile(rf"({_VALUE})#([0-9]+)")
_DASHES = str.maketrans("–—−", "---")


def read_terms(unit: FieldSpec, text: str) -> tuple[Term, ...]:
    """`text` is in upper case."""
    parts = text.translate(_DASHES).split(",")
    if "" in parts:
        raise ScheduleError(Message("cron.empty_term", field=unit.title, value=text))
    terms = tuple(_special_day(unit, part) or _span(unit, part) for part in parts)
    if sum(map(is_hashed, terms)) > _MAX_HASHED_TERMS:
        raise ScheduleError(Message("cron.many_hashed", field=unit.title, limit=_MAX_HASHED_TERMS))
    return terms


def is_hashed(term: Term) -> bool:
    return isinstance(term, Span) and term.hashed


def _special_day(unit: FieldSpec, text: str) -> SpecialDay | None:
    if unit is DAYS:
        if text == "LW":
            return SpecialDay(Rule.LAST_WEEKDAY)
        if found := _LAST.fullmatch(text):
            return SpecialDay(Rule.LAST, _within(unit, text, found[1] or "0", 0, 30))
        if found := _NEAREST.fullmatch(text):
            return SpecialDay(Rule.NEAREST_WEEKDAY, _value(unit, found[1]))
    if unit is WEEKDAYS:
        if found := _LAST_OF.fullmatch(text):
            return SpecialDay(Rule.LAST_OF, _value(unit, found[1]) % 7)
        if found := _NTH_OF.fullmatch(text):
            nth = _within(unit, text, found[2], 1, 5)
            return SpecialDay(Rule.NTH_OF, _value(unit, found[1]) % 7, nth)
    return None


def _span(unit: FieldSpec, text: str) -> Span:
    body, slash, digits = text.partition("/")
    if slash and not (digits.isascii() and digits.isdigit()):
        raise _unreadable(unit, text)
    step = _within(unit, text, digits, 1, _LARGEST_STEP) if slash else None
    top = unit.low + unit.size - 1
    if body == "*" or (text == "?" and unit in (DAYS, WEEKDAYS)):
        return Span(unit.low, top, step)
    if found := _HASH.fullmatch(body) or _TILDE.fullmatch(body):
        first = _value(unit, found[1]) if found[1] else unit.low
        if unit is DAYS and step is None and first <= _DAYS_IN_EVERY_MONTH:
            top = _DAYS_IN_EVERY_MONTH
        return Span(first, _value(unit, found[2]) if found[2] else top, step, hashed=True)
    if found := _RANGE.fullmatch(body):
        first = _value(unit, found[1])
        if found[2]:
            return Span(first, _value(unit, found[2]), step)
        return Span(first, unit.high if step else first, step)
    raise _unreadable(unit, text)


def _value(unit: FieldSpec, text: str) -> int:
    if text.isdigit():
        if unit.low <= int(text) <= unit.high:
            return int(text)
        raise ScheduleError(
            Message("cron.out_of_range", field=unit.title, value=text, allowed=_allowed(unit))
        )
    for number, name in enumerate(unit.names, unit.low):
        if name.startswith(text):
            return number
    raise _unreadable(unit, text)


def _within(unit: FieldSpec, term: str, digits: str, low: int, high: int) -> int:
    if low <= int(digits) <= high:
        return int(digits)
    raise ScheduleError(
        Message("cron.bad_number", field=unit.title, value=term, low=low, high=high)
    )


def _allowed(unit: FieldSpec) -> Message | str:
    numbers = f"{unit.low}-{unit.high}"
    if not unit.names:
        return numbers
    return Message("cron.or", one=numbers, other=f"{unit.names[0][:3]}-{unit.names[-1][:3]}")


def _unreadable(unit: FieldSpec, text: str) -> ScheduleError:
    forms = {DAYS: "*, ?, 1-5, */2, H, L, L-3, LW, 15W", WEEKDAYS: "*, ?, MON-FRI, H, FRIL, MON#2"}
    return ScheduleError(
        Message(
            "cron.unreadable",
            field=unit.title,
            value=text,
            allowed=_allowed(unit),
            forms=forms.get(unit, "*, 1-5, */2, H"),
        )
    )
