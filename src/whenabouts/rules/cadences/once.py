"""`once`: a single instant.

Its value is ISO text, or is relative to the moment of declaring: `now`, `in 20m`, `17:00`,
`today 17:00`, `tomorrow 09:00` or `friday 14:00`. A stored job always has the instant.
"""

from datetime import date, tzinfo

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import (
    Cadence,
    Moment,
    Origin,
    Values,
    WorkingDays,
)
from whenabouts.rules.durations import parse_duration
from whenabouts.rules.instants import END_OF_TIME, day_of, micros, read_moment, wall_minute
from whenabouts.rules.wording.phrases import Words, length, moment_text, only_on

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
RELATIVE_TEXT = "once_text"
"""The key under which a stored schedule keeps the relative text that gave its instant."""


def weekday_named(word: str) -> str | None:
    """The full name for a lower-case name or its abbreviation."""
    return next((day for day in WEEKDAYS if len(word) >= 3 and day.startswith(word)), None)


def is_relative(once: str) -> bool:
    return not once[:4].isdigit()


def resolve_relative(once: str, now: int, zone: tzinfo) -> int:
    """A time of day, alone or with a weekday, means the first one after `now`."""
    if once == "now":
        return now
    word, _, rest = once.rpartition(" ")
    if word == "in":
        return now + micros(parse_duration(rest))
    day, minute = day_of(now, zone), int(rest[:2]) * 60 + int(rest[3:])
    if word in ("today", "tomorrow"):
        return wall_minute(day + (word == "tomorrow"), minute, zone)
    if word:
        day += (WEEKDAYS.index(word) - date.fromordinal(day).weekday()) % 7
    at = wall_minute(day, minute, zone)
    return at if at > now else wall_minute(day + (7 if word else 1), minute, zone)


def _relative_words(once: str) -> Message:
    if once == "now":
        return Message("words.once_now")
    word, _, rest = once.rpartition(" ")
    if word == "in":
        return Message("words.once_in", length=length(micros(parse_duration(rest))))
    return Message(f"words.once_{word or 'next'}", time=rest)


class Once(Cadence):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.text: str = values["once"]
        self.at = None if is_relative(self.text) else read_moment(self.text, zone)
        self.needs_anchor = self.days_differ_by_job = self.at is None or RELATIVE_TEXT in values

    @classmethod
    def only_time(cls, values: Values) -> str | None:
        return None if is_relative(values["once"]) else str(values["once"])

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        if is_relative(values["once"]):
            return only_on(_relative_words(values["once"]), days)
        return only_on(
            Message("words.once", moment=moment_text(values["once"], values.get("timezone"))), days
        )

    def starts_after(self, declared_at: int) -> int:
        """A past time is still the slot of the job: it runs late, or is recorded as missed."""
        return -END_OF_TIME

    def after(self, instant: int, origin: Origin) -> Moment | None:
        at = resolve_relative(self.text, origin.anchor, self.zone) if self.at is None else self.at
        return Moment(at, at, day_of(at, self.zone)) if at > instant else None
