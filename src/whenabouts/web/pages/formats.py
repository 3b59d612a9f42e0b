"""Days, times and numbers as pages write them. Templates know this module as `fmt`."""

import re
from datetime import date, datetime, timedelta

from whenabouts.messages import Message
from whenabouts.records import Record
from whenabouts.rules.statuses import Outcome
from whenabouts.rules.wording.phrases import amount
from whenabouts.scheduler.facade import MISSED, sign_of
from whenabouts.timezones import load_zone

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def local(moment: datetime, zone: str) -> datetime:
    try:
        return moment.astimezone(load_zone(zone))
    except (KeyError, ValueError, OSError):
        return moment  # A corrupt job must still be shown.


def day(when: date, today: date) -> str:
    """The year is left out when it is the present one."""
    text = Message(
        "web.day",
        weekday=Message(f"words.weekday_short_{when.isoweekday()}"),
        day=when.day,
        month=Message("web.months").render().split()[when.month - 1],
    ).render()
    return text if when.year == today.year else f"{text} {when.year}"


def weekday_name(day: date) -> str:
    return Message(f"cli_words.{_WEEKDAYS[day.weekday()]}").render()


def date_name(day: date) -> str:
    return f"{day.day} {Message('picture.months').render().split()[day.month - 1]}"


def clock(moment: datetime) -> str:
    return f"{moment:%H:%M:%S}" if moment.second else f"{moment:%H:%M}"


def moment(at: datetime, zone: str, now: datetime) -> str:
    there = local(at, zone)
    return f"{day(there, local(now, zone))}, {clock(there)} {there.tzname()}"


def number(value: int) -> str:
    return f"{value:,}".replace(",", Message("web.thousands").render())


def sentence(text: str) -> str:
    """Capitalised, unless it starts with a name or a path, as in `zone = "IST"`."""
    starts_with_a_word = re.match(r"(?:[^\W\d_]|-)+,?(?: (?!=)|$)", text)
    return text[0].upper() + text[1:] if starts_with_a_word else text


def took(record: Record) -> str:
    if record.outcome == Outcome.SKIPPED or not (record.started_at and record.finished_at):
        return ""
    return length(record.finished_at - record.started_at)


def start(record: Record, now: datetime) -> str:
    """When an attempt started. The day is left out when it is the slot's."""
    at = record.started_at or record.slot
    there = local(at, record.timezone)
    if there.date() == local(record.slot, record.timezone).date():
        return f"{there:%H:%M:%S}"
    return moment(at, record.timezone, now)


def length(span: timedelta, whole: bool = False) -> str:
    """With `whole`, never in milliseconds."""
    total = max(span.total_seconds(), 0)
    if total < 1 and not whole:
        return Message("web.milliseconds", number=int(total * 1000)).render()
    minutes, seconds = divmod(int(total), 60)
    if minutes >= 60:
        parts = [amount(minutes // 60, "h"), amount(minutes % 60, "m")]
    elif minutes:
        parts = [amount(minutes, "m"), amount(seconds, "s")]
    else:
        parts = [amount(seconds, "s")]
    return " ".join(part.render() for part in parts)


sign = sign_of


def word(name: str) -> str:
    """A status, a sign or a kind of run."""
    return Message("web.missed" if name == MISSED else f"cli_words.{name}").render()


def details(record: Record) -> str:
    parts = [
        word(record.kind) if record.kind else "",
        word("manual") if record.manual else "",
        Message("cli.attempt", number=record.attempt).render() if record.attempt > 1 else "",
        Message("web.took", length=text).render() if (text := took(record)) else "",
    ]
    return " · ".join(filter(None, parts))


def output(text: str) -> str:
    """Without the colour codes that were meant for a terminal."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)
