"""The day of month, month and weekday fields in words."""

from whenabouts.messages import Message
from whenabouts.rules.cron.fields import Field, values_of
from whenabouts.rules.cron.parse import Fields, either_day
from whenabouts.rules.cron.terms import Rule, SpecialDay
from whenabouts.rules.wording.cron_values import hashed_spans, listed, matches_all, seeded
from whenabouts.rules.wording.phrases import Words, runs, spaced, with_and


def describe_days(fields: Fields) -> Words | None:
    """None when the expression fires on every day."""
    day, month, weekday = fields[3:]
    if matches_all(weekday) and weekday.starred and _single(day) and _single(month):
        name = Message(f"words.month_from_{_single(month)}")
        return Message("words.on_date", day=_single(day), month=name)
    days, months = _days(day, weekday), _months(month)
    return spaced([days or Message("words.each_d"), months]) if months else days


def _single(field: Field) -> int | None:
    values = values_of(field)
    return values[0] if len(field.terms) == 1 and len(values) == 1 else None


def _days(day: Field, weekday: Field) -> Words | None:
    if either_day(day, weekday):
        if matches_all(day) or matches_all(weekday):
            return None
        return Message("words.either_day", dates=_dates(day), weekdays=_weekdays(weekday))
    if matches_all(day):
        return None if matches_all(weekday) else _weekdays(weekday)
    if matches_all(weekday):
        return _dates(day)
    return Message("words.both_days", dates=_dates(day), weekdays=_weekdays(weekday))


def _dates(field: Field) -> Words:
    values, hashed = values_of(field), hashed_spans(field)
    parts: list[Words] = []
    if len(values) == 1 and not hashed:
        parts.append(Message("words.on_day", day=values[0]))
    elif not values and len(hashed) == 1 and not hashed[0].step:
        parts.append(Message("words.on_seeded_day", first=hashed[0].first, last=hashed[0].last))
    elif values or hashed:
        parts.append(Message("words.on_days", days=listed(field)))
    return with_and(parts + _specials(field))


def _weekdays(field: Field) -> Words:
    # Sunday counts as 7 here, so that the week reads from Monday.
    parts = _named("weekday", {value or 7 for value in values_of(field)}, 7)
    return with_and(parts + _seeded(field, "weekday") + _specials(field))


def _months(field: Field) -> Words | None:
    if matches_all(field):
        return None
    return with_and(_named("month", set(values_of(field)), 12) + _seeded(field, "month"))


def _named(unit: str, values: set[int], size: int) -> list[Words]:
    """`on Monday and Friday`, `from March to June`. Each use has its own grammatical case."""
    parts: list[Words] = []
    singles: list[Words] = []
    for first, last in _runs_round(values, size):
        if first == last:
            singles.append(Message(f"words.{unit}_at_{first}"))
        else:
            start, end = Message(f"words.{unit}_from_{first}"), Message(f"words.{unit}_to_{last}")
            parts.append(Message(f"words.{unit}_range", first=start, last=end))
    return [*parts, Message(f"words.{unit}_list", names=with_and(singles))] if singles else parts


def _runs_round(values: set[int], size: int) -> list[tuple[int, int]]:
    """As `runs`, for values from 1 to `size`, where a run may wrap: November to February."""
    start = min(set(range(1, size + 1)) - values, default=1) if size in values else 1
    unwrapped = sorted(value + size if value < start else value for value in values)
    return [((first - 1) % size + 1, (last - 1) % size + 1) for first, last in runs(unwrapped)]


def _seeded(field: Field, unit: str) -> list[Words]:
    parts: list[Words] = []
    for span in hashed_spans(field):
        if not span.step and len(span.choices(field.unit)) == field.unit.size:
            parts.append(Message(f"words.{unit}_seeded"))
        else:
            first, last = (Message(f"words.{unit}_short_{end or 7}") for end in span[:2])
            parts.append(Message(f"words.{unit}_among", choice=seeded(span, first, last)))
    return parts


def _specials(field: Field) -> list[Words]:
    return [_special(term) for term in field.terms if isinstance(term, SpecialDay)]


def _special(day: SpecialDay) -> Message:
    match day.rule:
        case Rule.LAST if day.number:
            return Message("words.before_last_day", count=day.number)
        case Rule.LAST:
            return Message("words.last_day")
        case Rule.LAST_WEEKDAY:
            return Message("words.last_weekday")
        case Rule.NEAREST_WEEKDAY:
            return Message("words.nearest_weekday", day=day.number)
        case Rule.LAST_OF:
            return Message(f"words.weekday_last_{day.number or 7}")
        case Rule.NTH_OF:
            nth = Message(f"words.nth_{day.nth}")
            return Message(f"words.weekday_nth_{day.number or 7}", nth=nth)
