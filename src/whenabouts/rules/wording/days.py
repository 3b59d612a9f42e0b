"""A day rule and its `roll` in words, to follow the times of day."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from whenabouts.messages import Message
from whenabouts.rules.days.rule import (
    MONDAY_TO_FRIDAY,
    WEEKEND,
    DayInterval,
    DayRule,
    Drawn,
    EveryWorkingDay,
    InPeriod,
    Place,
    Recurrence,
    Weekly,
)
from whenabouts.rules.wording.cron import named_values
from whenabouts.rules.wording.phrases import Words, every, only_on, spaced, with_and, with_commas

# A Russian ordinal agrees with its noun: masculine, feminine or neuter, from Monday to Sunday.
_GENDERS = "mmfmffn"
_SPELT_OUT = (-2, -1, 1, 2, 3, 4, 5)
_DAYS_IN_EVERY_MONTH = 28


def describe_day_rule(rule: DayRule, roll: str | None, calendar: Message | None) -> Message:
    """`calendar` is the words for the job's working days, if it has a calendar."""
    if isinstance(rule, EveryWorkingDay):
        return calendar or Message("words.weekdays")
    words = _rule(rule)
    if isinstance(rule, InPeriod) and all(place.working for place in rule.places or [Place(1)]):
        return with_commas([_by_calendar(words, calendar)])
    if roll:
        return with_commas([words, _by_calendar(Message(f"day_words.roll_{roll}"), calendar)])
    return with_commas(only_on(words, calendar))


def _by_calendar(words: Words, calendar: Message | None) -> Words:
    if calendar is None or calendar.key == "words.weekdays":
        return words
    if "name" in calendar.fields:
        return Message("day_words.by_calendar", days=words, name=calendar.fields["name"])
    return Message("day_words.by_own_calendar", days=words)


def _rule(rule: DayInterval | Weekly | InPeriod | Drawn | Recurrence) -> Words:
    match rule:
        case DayInterval():
            return _interval(rule.every, "day")
        case Weekly(weekdays=()):
            return _interval(rule.every, "week")
        case Weekly(weekdays=(weekday,), every=2):
            return Message(f"day_words.every_other_{weekday + 1}")
        case Weekly(every=1):
            return _weekdays(rule.weekdays)
        case Weekly():
            return spaced([_interval(rule.every, "week"), _weekdays(rule.weekdays)])
        case InPeriod():
            return _in_period(rule)
        case Drawn():
            period = Message(f"day_words.per_{rule.period}")
            key = "day_words.drawn_one" if rule.count == 1 else "day_words.drawn"
            return Message(key, count=rule.count, period=period)
        case Recurrence():
            return with_commas([_recurring_days(rule), *_recurrence_limits(rule)])


def _interval(count: int, unit: str) -> Message:
    if unit == "day":
        return every(count, "d")
    if count == 1:
        return Message(f"day_words.each_{unit}")
    return Message(f"day_words.every_{unit}", count=count)


def _weekdays(weekdays: tuple[int, ...]) -> Words:
    if weekdays == MONDAY_TO_FRIDAY:
        return Message("words.weekdays")
    if weekdays == WEEKEND:
        return Message("day_words.weekends")
    return with_and(named_values("weekday", {weekday + 1 for weekday in weekdays}, 7))


def _in_period(rule: InPeriod) -> Words:
    interval = _interval(rule.every, rule.period)
    if not rule.places:
        return interval
    words = _places(rule.places, rule.period)
    if rule.every > 1 or rule.places[0].month:
        words = spaced([interval, words])
    else:
        words = _of_period(words, rule.period)
    if any(_may_be_lacking(place, rule.period) for place in rule.places):
        return Message("day_words.or_last_day", days=words)
    return words


def _may_be_lacking(place: Place, period: str) -> bool:
    in_short_month = period == "month" or place.month == 2
    return in_short_month and _is_date(place, period) and place.number > _DAYS_IN_EVERY_MONTH


def _is_date(place: Place, period: str) -> bool:
    counts_all_days = place.weekday is None and not place.working
    return counts_all_days and place.number > 0 and (period == "month" or bool(place.month))


def _places(places: Sequence[Place], period: str) -> Words:
    """Places that count the same thing share their noun: `the first and third Monday`."""
    groups: dict[object, list[Place]] = defaultdict(list)
    for place in places:
        groups[place.weekday, place.working, place.month, _is_date(place, period)].append(place)
    return with_and([_alike_places(group, period) for group in groups.values()])


def _alike_places(places: list[Place], period: str) -> Words:
    first = places[0]
    numbers = sorted((place.number for place in places), key=lambda number: (number < 0, number))
    month = Message(f"words.month_from_{first.month}") if first.month else None
    if _is_date(first, period):
        if month:
            return Message("words.on_date", day=with_and(list(map(str, numbers))), month=month)
        dates = [Message("day_words.date", number=_numeral(number)) for number in numbers]
        return Message("day_words.on_dates", dates=with_and(dates))
    if first.weekday is None:
        noun, gender = Message("day_words.working_day" if first.working else "day_words.day"), "m"
    else:
        noun, gender = Message(f"words.weekday_to_{first.weekday + 1}"), _GENDERS[first.weekday]
    # Russian changes the preposition before "second".
    key = "day_words.on_second" if numbers[0] == 2 else "day_words.on_nth"
    words = Message(key, ordinals=_ordinals(numbers, gender), noun=noun)
    return Message("day_words.of_named_month", days=words, month=month) if month else words


def _of_period(days: Words, period: str) -> Message:
    return Message(f"day_words.of_{period}", days=days)


def _ordinals(numbers: Sequence[int], gender: str) -> Words:
    words = []
    for number in sorted(numbers, key=lambda number: (number < 0, number)):
        key = f"{'last' if number < 0 else 'nth'}_{gender}"
        if number in _SPELT_OUT:
            words.append(Message(f"day_words.{key}_{abs(number)}"))
        else:
            words.append(Message(f"day_words.{key}", number=_numeral(abs(number))))
    return with_and(words)


def _numeral(number: int) -> Message:
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return Message(f"day_words.numeral_{'th' if 11 <= number % 100 <= 13 else suffix}", n=number)


def _recurring_days(rule: Recurrence) -> Words:
    conditions = list(_conditions(rule))
    parts: list[Words] = []
    if rule.every > 1 or not conditions:
        parts.append(_interval(rule.every, rule.frequency))
    if conditions:
        first, *others = conditions
        parts.append(
            Message("words.both_days", dates=first, weekdays=with_and(others)) if others else first
        )
    if rule.months:
        parts.append(with_and(named_values("month", set(rule.months), 12)))
    if rule.week_numbers:
        parts.append(Message("day_words.in_weeks", ordinals=_ordinals(rule.week_numbers, "f")))
    return spaced(parts)


def _conditions(rule: Recurrence) -> Iterator[Words]:
    """A day of the rule meets all of these."""
    for numbers, period in ((rule.year_days, "year"), (rule.month_days, "month")):
        if numbers:
            yield _of_period(_places([Place(number) for number in numbers], period), period)
    if places := [Place(number, weekday) for weekday, number in rule.weekdays if number]:
        period = "month" if rule.months or rule.frequency == "month" else "year"
        yield _of_period(_places(places, period), period)
    elif rule.weekdays:
        yield _weekdays(tuple(weekday for weekday, _ in rule.weekdays))


def _recurrence_limits(rule: Recurrence) -> Iterator[Message]:
    if rule.positions:
        period = Message(f"day_words.within_{rule.frequency}")
        yield Message("day_words.positions", ordinals=_ordinals(rule.positions, "m"), period=period)
    if rule.count:
        yield Message("day_words.in_all", count=rule.count)
    if rule.until:
        yield Message("words.until", last=str(datetime.fromisoformat(rule.until).date()))
