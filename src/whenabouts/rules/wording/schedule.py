"""A schedule's normalised values as one line of words."""

from collections.abc import Iterator

from whenabouts.messages import Message
from whenabouts.rules.cadences import cadence_of
from whenabouts.rules.cadences.base import Values
from whenabouts.rules.days import parse_day_rule
from whenabouts.rules.wording.days import describe_day_rule
from whenabouts.rules.wording.phrases import (
    length,
    moment_text,
    with_commas,
)


def describe_values(schedule: Values, language: str = "en") -> str:
    cadence = cadence_of(schedule).describe(schedule, _days(schedule))
    words = with_commas([*cadence, *_shaping(schedule), *_limits(schedule)])
    if "timezone" in schedule:
        words = Message("words.in_zone", schedule=words, zone=schedule["timezone"])
    return words.render(language)


def _days(schedule: Values) -> Message | None:
    calendar = _calendar(schedule.get("calendar"))
    if schedule.get("on_days", "every day") == "every day":
        return calendar
    return describe_day_rule(parse_day_rule(schedule["on_days"]), schedule.get("roll"), calendar)


def _calendar(calendar: str | Values | None) -> Message | None:
    if calendar is None:
        return None
    if calendar == "weekdays":
        return Message("words.weekdays")
    if isinstance(calendar, str):
        return Message("words.working_days", name=calendar)
    if "name" in calendar:
        return Message("words.working_days", name=calendar["name"])
    if calendar.keys() == {"holidays"}:
        return _calendar(calendar["holidays"])
    return Message("words.own_working_days")


def _shaping(schedule: Values) -> Iterator[Message]:
    if schedule.get("spread") == "blocks":
        yield Message("words.blocks")
    if "min_gap" in schedule:
        yield Message("words.min_gap", length=length(schedule["min_gap"]))
    if "chance" in schedule:
        yield Message("words.chance", percent=f"{schedule['chance'] * 100:.10g}")
    if "jitter" in schedule:
        yield Message("words.jitter", length=length(schedule["jitter"]))


def _limits(schedule: Values) -> Iterator[Message]:
    first, last = (
        moment_text(schedule.get(end, ""), schedule.get("timezone"))
        for end in ("not_before", "not_after")
    )
    if first and last:
        yield Message("words.from_to", first=first, last=last)
    elif first:
        yield Message("words.from", first=first)
    elif last:
        yield Message("words.until", last=last)
    if "max_runs" in schedule:
        yield Message(cadence_of(schedule).cap_words, count=schedule["max_runs"])
