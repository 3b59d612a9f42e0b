"""A schedule's normalised values as one line of words."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from whenabouts.messages import Message
from whenabouts.rules.cron.parse import read_fields
from whenabouts.rules.durations import split_duration
from whenabouts.rules.wording.cron import describe_days, describe_times
from whenabouts.rules.wording.phrases import Words, clock, every, length, spaced, with_commas

Values = Mapping[str, Any]


def describe_values(schedule: Values, language: str = "en") -> str:
    words = with_commas([*_cadence(schedule), *_shaping(schedule), *_limits(schedule)])
    if "timezone" in schedule:
        words = Message("words.in_zone", schedule=words, zone=schedule["timezone"])
    return words.render(language)


def _cadence(schedule: Values) -> list[Words]:
    calendar = _calendar(schedule.get("calendar"))
    days = calendar or Message("words.each_d")
    if "daily" in schedule:
        return [spaced([_daily(schedule), days])]
    if "checkin" in schedule:
        return _pair(schedule, days)
    if "cron" in schedule:
        fields = read_fields(schedule["cron"])
        words, is_time_of_day = describe_times(fields)
        if own_days := describe_days(fields):
            words = spaced([words, own_days])
        elif is_time_of_day:
            return [spaced([words, days])]
    elif "every" in schedule:
        words = _interval(schedule["every"])
    elif "random" in schedule:
        words = _random(*schedule["random"])
    else:
        words = Message("words.once", moment=_moment(schedule["once"], schedule))
    return [words, Message("words.only", days=calendar)] if calendar else [words]


def _daily(schedule: Values) -> Message:
    start, end = map(clock, schedule["daily"])
    if start == end:
        return Message("words.at", times=start)
    if schedule.get("times", 1) == 1:
        return Message("words.daily_draw", start=start, end=end)
    return Message("words.daily_draws", count=schedule["times"], start=start, end=end)


def _pair(schedule: Values, days: Message) -> list[Words]:
    session = length(schedule["session"])
    if schedule["extra"]:
        longest = length(schedule["session"] + schedule["extra"])
        session = Message("words.length_range", shortest=session, longest=longest)
    checkin, checkout = ("–".join(map(clock, schedule[end])) for end in ("checkin", "checkout"))
    return [Message("words.pair", checkin=checkin, checkout=checkout, session=session, days=days)]


def _interval(micros: int) -> Message:
    (number, unit), *rest = split_duration(micros)
    if rest or not number.isdigit():
        return Message("words.every_length", length=length(micros))
    # "Every day" would suggest a fixed wall time, which a clock change breaks.
    return every(24, "h") if (number, unit) == ("1", "d") else every(int(number), unit)


def _random(shortest: int, longest: int) -> Message:
    if shortest == longest:
        return Message("words.after_last", length=length(shortest))
    return Message("words.random", shortest=length(shortest), longest=length(longest))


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
    if "between" in schedule:
        start, end = map(clock, schedule["between"])
        yield Message("words.between", start=start, end=end)
    if schedule.get("spread") == "blocks":
        yield Message("words.blocks")
    if "min_gap" in schedule:
        yield Message("words.min_gap", length=length(schedule["min_gap"]))
    if "chance" in schedule:
        yield Message("words.chance", percent=f"{schedule['chance'] * 100:.10g}")
    if "jitter" in schedule:
        yield Message("words.jitter", length=length(schedule["jitter"]))


def _limits(schedule: Values) -> Iterator[Message]:
    first, last = (_moment(schedule.get(end, ""), schedule) for end in ("not_before", "not_after"))
    if first and last:
        yield Message("words.from_to", first=first, last=last)
    elif first:
        yield Message("words.from", first=first)
    elif last:
        yield Message("words.until", last=last)
    if "max_runs" in schedule and "checkin" in schedule:
        yield Message("words.max_days", count=schedule["max_runs"])
    elif "max_runs" in schedule:
        yield Message("words.max_runs", count=schedule["max_runs"])


def _moment(text: str, schedule: Values) -> str:
    """A date as it is; an instant in the zone that the description names, else in UTC."""
    if len(text) <= len("2027-01-04"):
        return text
    moment = datetime.fromisoformat(text)
    if moment.tzinfo and "timezone" in schedule:
        with suppress(OverflowError, ZoneInfoNotFoundError):
            moment = moment.astimezone(ZoneInfo(schedule["timezone"])).replace(tzinfo=None)
    precision = "seconds" if moment.second else "minutes"
    return moment.isoformat(" ", precision).replace("+00:00", " UTC")
