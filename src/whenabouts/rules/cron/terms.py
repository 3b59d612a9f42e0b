"""The grammar of one cron field: terms with commas between them."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_MAX_STEP = 9999
_MAX_HASHED_TERMS = 6
_DAYS_IN_EVERY_MONTH = 28


@dataclass(frozen=True, eq=False)
class FieldSpec:
    """One of the six fields. It has `size` values; `high` is one more where 7 is Sunday too."""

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


class ValueRange(NamedTuple):
    """`5`, `1-5`, `*/15` or `FRI-MON`. A hashed one leaves its start to the seed."""

    first: int
    last: int
    step: int | None = None
    hashed: bool = False

    def choices(self, spec: FieldSpec) -> list[list[int]]:
        """Each set of values that the range may stand for: just one, unless it is hashed."""
        end = self.last if self.first <= self.last else self.last + spec.size
        # The slice keeps `0-7` from counting Sunday twice.
        run = [spec.low + (n - spec.low) % spec.size for n in range(self.first, end + 1)]
        run = run[: spec.size]
        if not self.hashed:
            return [run[:: self.step]]
        step = min(self.step or len(run), len(run))
        return [run[start::step] for start in range(step)]


class SpecialDayKind(Enum):
    LAST = auto()  # L, L-3
    LAST_WEEKDAY = auto()  # LW
    NEAREST_WEEKDAY = auto()  # 15W
    LAST_OF = auto()  # FRIL
    NTH_OF = auto()  # MON#2


class SpecialDay(NamedTuple):
    """A day that depends on the month. `number` is a date, a weekday or days before the last."""

    kind: SpecialDayKind
    number: int = 0
    nth: int = 0


_VALUE = "[0-9]+|[A-Z]{3,}"
_RANGE = re.compile(rf"({_VALUE})(?:-({_VALUE}))?")
_HASH = re.compile(rf"H(?:\(({_VALUE})-({_VALUE})\))?")
_TILDE = re.compile(rf"({_VALUE})?~({_VALUE})?")
_LAST = re.compile("L(?:-([0-9]+))?")
_NEAREST = re.compile("([0-9]+)W")
_LAST_OF = re.compile(rf"({_VALUE})L")
_NTH_OF = re.compile(rf"({_VALUE})#([0-9]+)")
_DASHES = str.maketrans("–—−", "---")


def read_terms(spec: FieldSpec, text: str) -> tuple[tuple[ValueRange, ...], tuple[SpecialDay, ...]]:
    """`text` is in upper case."""
    parts = text.translate(_DASHES).split(",")
    if "" in parts:
        raise ScheduleError(Message("cron.empty_term", field=spec.title, value=text))
    terms = [_special_day(spec, part) or _value_range(spec, part) for part in parts]
    ranges = tuple(term for term in terms if isinstance(term, ValueRange))
    if sum(span.hashed for span in ranges) > _MAX_HASHED_TERMS:
        raise ScheduleError(Message("cron.many_hashed", field=spec.title, limit=_MAX_HASHED_TERMS))
    return ranges, tuple(term for term in terms if isinstance(term, SpecialDay))


def _special_day(spec: FieldSpec, text: str) -> SpecialDay | None:
    if spec is DAYS:
        if text == "LW":
            return SpecialDay(SpecialDayKind.LAST_WEEKDAY)
        if found := _LAST.fullmatch(text):
            return SpecialDay(SpecialDayKind.LAST, _within(spec, text, found[1] or "0", 0, 30))
        if found := _NEAREST.fullmatch(text):
            return SpecialDay(SpecialDayKind.NEAREST_WEEKDAY, _value(spec, found[1]))
    if spec is WEEKDAYS:
        if found := _LAST_OF.fullmatch(text):
            return SpecialDay(SpecialDayKind.LAST_OF, _value(spec, found[1]) % 7)
        if found := _NTH_OF.fullmatch(text):
            nth = _within(spec, text, found[2], 1, 5)
            return SpecialDay(SpecialDayKind.NTH_OF, _value(spec, found[1]) % 7, nth)
    return None


def _value_range(spec: FieldSpec, text: str) -> ValueRange:
    body, slash, digits = text.partition("/")
    if slash and not (digits.isascii() and digits.isdigit()):
        raise _unreadable(spec, text)
    step = _within(spec, text, digits, 1, _MAX_STEP) if slash else None
    top = spec.low + spec.size - 1
    if body == "*" or (text == "?" and spec in (DAYS, WEEKDAYS)):
        return ValueRange(spec.low, top, step)
    if found := _HASH.fullmatch(body) or _TILDE.fullmatch(body):
        first = _value(spec, found[1]) if found[1] else spec.low
        if spec is DAYS and step is None and first <= _DAYS_IN_EVERY_MONTH:
            top = _DAYS_IN_EVERY_MONTH
        return ValueRange(first, _value(spec, found[2]) if found[2] else top, step, hashed=True)
    if found := _RANGE.fullmatch(body):
        first = _value(spec, found[1])
        if found[2]:
            return ValueRange(first, _value(spec, found[2]), step)
        return ValueRange(first, spec.high if step else first, step)
    raise _unreadable(spec, text)


def _value(spec: FieldSpec, text: str) -> int:
    if text.isdigit():
        if spec.low <= int(text) <= spec.high:
            return int(text)
        raise ScheduleError(
            Message("cron.out_of_range", field=spec.title, value=text, allowed=_allowed(spec))
        )
    for number, name in enumerate(spec.names, spec.low):
        if name.startswith(text):
            return number
    raise _unreadable(spec, text)


def _within(spec: FieldSpec, term: str, digits: str, low: int, high: int) -> int:
    if low <= int(digits) <= high:
        return int(digits)
    raise ScheduleError(
        Message("cron.bad_number", field=spec.title, value=term, low=low, high=high)
    )


def _allowed(spec: FieldSpec) -> Message | str:
    numbers = f"{spec.low}-{spec.high}"
    if not spec.names:
        return numbers
    return Message("cron.or", one=numbers, other=f"{spec.names[0][:3]}-{spec.names[-1][:3]}")


def _unreadable(spec: FieldSpec, text: str) -> ScheduleError:
    forms = {DAYS: "*, ?, 1-5, */2, H, L, L-3, LW, 15W", WEEKDAYS: "*, ?, MON-FRI, H, FRIL, MON#2"}
    allowed, examples = _allowed(spec), forms.get(spec, "*, 1-5, */2, H")
    return ScheduleError(
        Message("cron.unreadable", field=spec.title, value=text, allowed=allowed, forms=examples)
    )
