"""Reading the text of `on_days`. A text is understood whole, or refused."""

import re
from calendar import monthrange
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.days.rrule import parse_rrule
from whenabouts.rules.days.rule import (
    LONGEST,
    MONDAY_TO_FRIDAY,
    MONTH_NAMES,
    WEEKDAY_NAMES,
    WEEKEND,
    DayInterval,
    DayRule,
    Drawn,
    EveryWorkingDay,
    InPeriod,
    Period,
    Place,
    Weekly,
)

MAX_LENGTH = 500
_MAX_INTERVAL_DAYS = 100 * 366
_LEAP_YEAR = 2000
_Value = TypeVar("_Value")

_WEEKDAYS = {
    spelling.lower(): weekday
    for weekday, name in enumerate(WEEKDAY_NAMES)
    for spelling in (name, name + "s", name[:3])
} | {"tues": 1, "thur": 3, "thurs": 3}
_WEEKDAY_SETS: dict[str, tuple[int, ...]] = {
    "weekday": MONDAY_TO_FRIDAY,
    "weekdays": MONDAY_TO_FRIDAY,
    "weekend": WEEKEND,
    "weekends": WEEKEND,
}
_MONTHS = {
    spelling.lower(): month
    for month, name in enumerate(MONTH_NAMES, 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_PERIODS = {spelling: period for period in LONGEST for spelling in (period, period + "s")}
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = (
    *("first", "second", "third", "fourth", "fifth"),
    *("sixth", "seventh", "eighth", "ninth", "tenth"),
)
_AMBIGUOUS = {"biweekly": "week", "bimonthly": "month"}


def parse_day_rule(text: str) -> DayRule:
    """Raises `ScheduleError`. Where a word stopped it, the reason has it as its field `word`."""
    if len(text) > MAX_LENGTH:
        raise ScheduleError(Message("days.too_long", most=MAX_LENGTH))
    return _parse(text)


@lru_cache(maxsize=4096)
def _parse(text: str) -> DayRule:
    rule = parse_rrule(text) if "=" in text else _Parser(text).whole()
    # The normal text is what is stored, so it too must be short enough to read.
    if len(rule.text) > MAX_LENGTH:
        raise ScheduleError(Message("days.too_long", most=MAX_LENGTH))
    return rule


class _Parser:
    def __init__(self, text: str) -> None:
        self.words: list[str] = re.findall(r"\w+|\.\.|\S", text.lower())
        self.at = 0

    def whole(self) -> DayRule:
        self.take("on")
        rule = self.rule()
        if self.peek():
            raise self.stopped()
        return rule

    def rule(self) -> DayRule:
        if unit := _AMBIGUOUS.get("".join(self.words).replace("-", "")):
            raise ScheduleError(Message("days.twice_or_every_other", unit=unit))
        if self.take("every", "each"):
            return self.after_every()
        if self.working_day():
            return EveryWorkingDay()
        if self.peek() in _WEEKDAYS or self.peek() in _WEEKDAY_SETS:
            return Weekly(self.weekdays())
        if self.peek(1) == "random":
            return self.drawn()
        return self.places_of_period()

    def after_every(self) -> DayRule:
        if _ordinal(self.peek()) or self.peek() == "last":
            return self.after_every_nth()
        every = 1
        if self.take("other"):
            every = 2
        elif _count(self.peek()) is not None:
            every = self.count()
            if self.peek() not in ("day", "days", *_PERIODS):
                raise self.stopped()
        if every == 1 and self.working_day():
            return EveryWorkingDay()
        if self.take("day", "days"):
            return DayInterval(_checked_interval(every, 1))
        # "Every other weekday" is not the weekdays of every other week.
        if self.peek() in _WEEKDAYS or self.peek() in (
            _WEEKDAY_SETS if every == 1 else ["weekend"]
        ):
            return Weekly(self.weekdays(), every)
        if every == 1 and self.take("fortnight"):
            return self.interval(2, "week")
        return self.interval(every, self.one_of(_PERIODS))

    def after_every_nth(self) -> DayRule:
        number = _ordinal(self.peek())
        if number and number > 1 and self.peek(1) in _WEEKDAYS and not self.peek(2):
            weekday = _WEEKDAYS[self.peek(1)]
            raise ScheduleError(
                Message(
                    "days.interval_or_place",
                    interval=Weekly((weekday,), number).text,
                    place=InPeriod("month", (Place(number, weekday),)).text,
                )
            )
        return self.places_of_period()

    def interval(self, every: int, period: Period) -> DayRule:
        _checked_interval(every, LONGEST[period])
        if not self.take("on"):
            return Weekly((), every) if period == "week" else InPeriod(period, (), every)
        if period == "week" and (self.peek() in _WEEKDAYS or self.peek() in _WEEKDAY_SETS):
            return Weekly(self.weekdays(), every)
        return _in_period(period, self.places(), every)

    def drawn(self) -> Drawn:
        count = self.count()
        self.expect("random")
        if self.working_day():
            # Only the calendar says which days are drawn from, so the words would promise too much.
            raise ScheduleError(Message("days.random_working_days"))
        self.expect("day", "days")
        self.expect("a", "per", "each", "every")
        period = self.one_of(_PERIODS)
        if count > LONGEST[period]:
            raise ScheduleError(Message("days.too_many", count=count, most=LONGEST[period]))
        return Drawn(count, period)

    def weekdays(self) -> tuple[int, ...]:
        found: set[int] = set()
        while True:
            if self.peek() in _WEEKDAY_SETS:
                found.update(self.one_of(_WEEKDAY_SETS))
            else:
                first = last = self.one_of(_WEEKDAYS)
                if self.take("-", "–", "—", "..", "to", "through"):
                    last = self.one_of(_WEEKDAYS)
                found.update((first + step) % 7 for step in range((last - first) % 7 + 1))
            if not self.separator() and self.peek() not in _WEEKDAYS:
                return tuple(sorted(found))

    def places_of_period(self) -> InPeriod:
        places = self.places()
        if places[-1].month and not self.peek():
            return _in_period("year", places, 1)
        self.expect("of", "in")
        self.take("the", "each", "every")
        return _in_period(self.one_of(_PERIODS), places, 1)

    def places(self) -> list[Place]:
        """A bare number takes its noun from the next place: "first and third Monday"."""
        places: list[Place] = []
        bare: list[int] = []
        while True:
            self.take("the")
            if self.peek() in _MONTHS and not bare:
                month = self.one_of(_MONTHS)
                places.append(Place(self.number(), month=month))
            else:
                has_article = self.words[self.at - 1 : self.at] == ["the"]
                number = self.number()
                place = self.counted(number)
                if place is None:
                    bare.append(number)
                else:
                    # In "the 15th and the last Friday", and "15th and last Friday", 15 is a date.
                    is_date = place.weekday is not None and max(bare, default=0) > 5
                    if (has_article or is_date) and not place.month and min(bare, default=1) > 0:
                        self.refuse_if_unclear(bare, place)
                        places += map(Place, bare)
                    else:
                        places += (replace(place, number=each) for each in bare)
                    places.append(place)
                    bare = []
            if not self.separator():
                return [*places, *map(Place, bare)]

    def refuse_if_unclear(self, bare: list[int], place: Place) -> None:
        """In `the first and the third Monday`, the first may be a date or a Monday."""
        if bare and (place.working or (place.weekday is not None and max(bare) <= 5)):
            shared = replace(place, number=bare[0]).text
            date = f"{Place(bare[0]).text} day"
            raise ScheduleError(Message("days.date_or_place", date=date, place=shared))

    def counted(self, number: int) -> Place | None:
        """What follows a number, if anything does."""
        start = self.at
        working = self.working_day()
        weekday = self.one_of(_WEEKDAYS) if not working and self.peek() in _WEEKDAYS else None
        if self.at == start:
            self.take("day", "days")
        if self.peek(1) in _MONTHS:
            self.take("of", "in")
        month = self.one_of(_MONTHS) if self.peek() in _MONTHS else None
        return Place(number, weekday, working, month) if self.at > start else None

    def number(self) -> int:
        if self.take("last"):
            return -1
        number = _ordinal(self.peek()) or (self.peek().isdigit() and _count(self.peek()))
        if not number:
            raise self.stopped()
        self.at += 1
        for link in (["last"], ["to", "last"], ["-", "last"], ["-", "to", "-", "last"]):
            if self.words[self.at : self.at + len(link)] == link:
                self.at += len(link)
                return -number
        return number

    def count(self) -> int:
        if not (count := _count(self.peek())):
            raise self.stopped()
        self.at += 1
        return count

    def working_day(self) -> bool:
        if self.peek() in ("working", "business") and self.peek(1) in ("day", "days"):
            self.at += 2
            return True
        return self.take("workday", "workdays")

    def separator(self) -> bool:
        comma = self.take(",")
        return self.take("and", "&") or comma

    def peek(self, ahead: int = 0) -> str:
        return "".join(self.words[self.at + ahead : self.at + ahead + 1])

    def take(self, *words: str) -> bool:
        found = self.peek() in words
        self.at += found
        return found

    def expect(self, *words: str) -> None:
        if not self.take(*words):
            raise self.stopped()

    def one_of(self, meanings: Mapping[str, _Value]) -> _Value:
        word = self.peek()
        self.expect(*meanings)
        return meanings[word]

    def stopped(self) -> ScheduleError:
        if word := self.peek():
            return ScheduleError(Message("days.stopped", word=repr(word)[1:-1]))
        return ScheduleError(Message("days.unfinished"))


def _count(word: str) -> int | None:
    if word in _COUNTS:
        return _COUNTS.index(word) + 1
    return int(word) if re.fullmatch("[0-9]+", word) else None


def _ordinal(word: str) -> int | None:
    if word in _ORDINALS:
        return _ORDINALS.index(word) + 1
    return int(word[:-2]) if re.fullmatch("[0-9]+(st|nd|rd|th)", word) else None


def _checked_interval(every: int, days_each: int) -> int:
    if every * days_each > _MAX_INTERVAL_DAYS:
        raise ScheduleError(Message("days.interval_too_long"))
    return every


def _in_period(period: Period, places: list[Place], every: int) -> InPeriod:
    for place in places:
        if place.month and period != "year":
            raise ScheduleError(Message("days.month_needs_year", place=place.text))
        days = monthrange(_LEAP_YEAR, place.month)[1] if place.month else LONGEST[period]
        if abs(place.number) > (days if place.weekday is None else (days + 6) // 7):
            raise ScheduleError(Message("days.no_such_place", place=place.text))
    if any(place.month for place in places) and not all(place.month for place in places):
        place = next(place for place in places if not place.month)
        raise ScheduleError(Message("days.place_needs_month", place=place.text))
    return InPeriod(period, tuple(sorted(set(places), key=_order)), every)


def _order(place: Place) -> tuple[int, ...]:
    weekday = -1 if place.weekday is None else place.weekday
    return place.month or 0, place.number < 0, place.number, weekday, place.working
