"""The all-day events of an ICS text. Importing this needs the extra `ics`."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple

import icalendar
import recurring_ical_events  # type: ignore[import-untyped,unused-ignore]
from dateutil.rrule import rrulestr  # type: ignore[import-untyped,unused-ignore]

from whenabouts.calendars.ics.text import unfolded, without_meetings
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.timezones import load_zone

_DAY = timedelta(days=1)
_LAST_MINUTE = time(23, 59)
_RAPID_RULE = re.compile(r"(?im)^(?:RRULE|EXRULE)\b.*\bFREQ=(?:SECONDLY|MINUTELY)")
_EVENT_BEGINS = re.compile(r"(?im)^BEGIN:VEVENT$")
_EVENT_ENDS = re.compile(r"(?im)^END:VEVENT$")
_DATE_PROPERTIES = {
    "DTSTART",
    "DTEND",
    "DURATION",
    "RRULE",
    "RDATE",
    "EXDATE",
    "RECURRENCE-ID",
    None,
}
_MAX_REPEATS = 200_000
_MAX_REPEATS_PER_YEAR = 20_000
_MAX_DAYS_PER_YEAR = 1_000_000
_SAMPLE_SIZE = 12
# dateutil searches to the year 9999 for a rule that matches no day. Starting a trial run of the
# rule close to that year keeps the search short.
_TRIAL_YEARS = range(9960, 9900, -1)
_MAX_EMPTY_RULES = 20


class _Repeats(NamedTuple):
    first_year: int
    last_year: int
    per_year: float


class AllDayEvents:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        text = unfolded(text)
        if text[:15].upper() != "BEGIN:VCALENDAR" or text[-13:].upper() != "END:VCALENDAR":
            raise ScheduleError(Message("calendar.ics_not_calendar", file=name))
        if len(_EVENT_BEGINS.findall(text)) != len(_EVENT_ENDS.findall(text)):
            raise ScheduleError(Message("calendar.ics_unbalanced", file=name))
        if _RAPID_RULE.search(text):
            raise self._too_many_repeats()
        self._empty_rules = 0
        self._repeats: list[_Repeats] = []
        self._parts: list[tuple[Any, tzinfo | None]] = []
        for calendar in icalendar.Calendar.from_ical(
            without_meetings(text).encode(), multiple=True
        ):
            zone = _home_zone(calendar)
            # A new calendar, since the library would shift events to the old one's home zone.
            kept = icalendar.Calendar()
            kept.subcomponents = self._all_day_series(calendar.walk("VEVENT"), zone)
            self._parts.append((recurring_ical_events.of(kept), zone))

    def days_in(self, year: int) -> dict[date, str | None]:
        self._check_cost(year)
        first, last = date(year, 1, 1), date(year, 12, 31)
        days: dict[date, str | None] = {}
        for query, zone in self._parts:
            for event in query.between(first - 2 * _DAY, last + 2 * _DAY):
                span = _whole_days(event, zone)
                if span and not _is_cancelled(event):
                    start, end = max(span[0], first), min(span[1], last + _DAY)
                    ordinals = range(start.toordinal(), end.toordinal())
                    days |= dict.fromkeys(map(date.fromordinal, ordinals), _title(event))
        return days

    def _all_day_series(self, events: list[Any], zone: tzinfo | None) -> list[Any]:
        starts: dict[tuple[str, ...], object] = {}
        for number, event in enumerate(events):
            version = tuple(str(event.get(key)) for key in ("UID", "SEQUENCE", "RECURRENCE-ID"))
            start = str(event.get("DTSTART"))
            # A copied event keeps its UID, and the library would drop all copies but one.
            is_copy = starts.setdefault(version, start) != start and "RECURRENCE-ID" not in event
            if is_copy or "UID" not in event:
                event["UID"] = f"unnamed-{number}"
            self._check_dates(event)
        # A timed event stays if it replaces one day of an all-day series, or the reverse.
        series = {str(e["UID"]) for e in events if "DTSTART" in e and _whole_days(e, zone)}
        kept = [event for event in events if str(event["UID"]) in series and "DTSTART" in event]
        for event in kept:
            rules = event.pop("RRULE", [])
            for rule in rules if isinstance(rules, list) else [rules]:
                if repeats := self._estimate_repeats(rule, event.start):
                    self._check_length(event, rule, repeats)
                    self._repeats.append(repeats)
                    event.add("RRULE", rule)
        return kept

    def _check_dates(self, event: Any) -> None:
        """The library would drop such an event, or guess its days, in silence."""
        title = _title(event) or _title(event, "UID")
        for key, cause in event.errors:
            if key in _DATE_PROPERTIES:
                raise ValueError(f"{title}: {cause}")
        if _is_cancelled(event):
            return
        if "DTSTART" not in event:
            raise ScheduleError(Message("calendar.ics_no_start", event=title, file=self._name))
        start, end = event["DTSTART"].dt, event.get("DTEND", event["DTSTART"]).dt
        if type(start) is type(end) is date and end < start:
            raise ScheduleError(Message("calendar.ics_backwards", event=title, file=self._name))

    def _estimate_repeats(self, rule: Any, start: date) -> _Repeats | None:
        """Roughly how often the rule repeats; None if it never does."""
        if "HOURLY" in rule.get("FREQ", ()) or any(
            len(rule.get(part, ())) > 1 for part in ("BYHOUR", "BYMINUTE", "BYSECOND")
        ):
            raise self._too_many_repeats()
        if min(rule.get("INTERVAL", [1])) < 1:
            raise ValueError("INTERVAL=0")
        endless: Any = icalendar.vRecur(
            {k: v for k, v in rule.items() if k not in ("UNTIL", "COUNT")}
        )
        trial = datetime(_trial_year(start.year), start.month, start.day)
        sample = list(islice(rrulestr(endless.to_ical().decode(), dtstart=trial), _SAMPLE_SIZE))
        if not sample:
            self._empty_rules += 1
            if self._empty_rules > _MAX_EMPTY_RULES:
                raise self._too_many_repeats()
            return None
        per_year = 365 * len(sample) / ((sample[-1] - trial).days + 1) if len(sample) > 1 else 1
        last_year = rule["UNTIL"][0].year if "UNTIL" in rule else date.max.year
        if "COUNT" in rule:
            last_year = min(last_year, start.year + int(rule["COUNT"][0] / per_year))
        return _Repeats(start.year, last_year, per_year)

    def _check_length(self, event: Any, rule: Any, repeats: _Repeats) -> None:
        """A long event that repeats often covers each day thousands of times."""
        per_year = min([repeats.per_year, *rule.get("COUNT", ())])
        if per_year * event.duration.days > _MAX_DAYS_PER_YEAR:
            raise self._too_many_repeats()

    def _check_cost(self, year: int) -> None:
        """Every repeat since a rule's start is walked to reach the year."""
        begun = [rule for rule in self._repeats if rule.first_year <= year]
        walked = sum((min(year, last) - first + 1) * rate for first, last, rate in begun)
        this_year = sum(rule.per_year for rule in begun if rule.last_year >= year)
        if walked > _MAX_REPEATS or this_year > _MAX_REPEATS_PER_YEAR:
            raise self._too_many_repeats()

    def _too_many_repeats(self) -> ScheduleError:
        return ScheduleError(Message("calendar.ics_explodes", file=self._name))


def _trial_year(year: int) -> int:
    """A trial year whose dates fall on the same weekdays."""
    return next(trial for trial in _TRIAL_YEARS if monthrange(trial, 2) == monthrange(year, 2))


def _whole_days(event: Any, home: tzinfo | None) -> tuple[date, date] | None:
    """The first day and the day after the last; None for an event with a time of day."""
    start = event["DTSTART"].dt
    if "DTEND" in event:
        end = event["DTEND"].dt
    else:
        end = start + (event["DURATION"].dt if "DURATION" in event else timedelta(0))
    if not isinstance(start, datetime):
        return start, max(date(end.year, end.month, end.day), start + _DAY)
    if not isinstance(end, datetime):
        end = datetime.combine(end, time.min, start.tzinfo)
    for first, last in _wall_times(start, end, home):
        if last.time() >= _LAST_MINUTE:
            last = datetime.combine(last.date() + _DAY, time.min)
        if first.time() == last.time() == time.min and last.date() > first.date():
            return first.date(), last.date()
    if str(event.get("X-MICROSOFT-CDO-ALLDAYEVENT", "")).upper() == "TRUE":
        # Local midnights written in UTC: the nearest midnight is the one that was meant.
        day = (start + _DAY / 2).date()
        return day, max((end + _DAY / 2).date(), day + _DAY)
    return None


def _wall_times(
    start: datetime, end: datetime, home: tzinfo | None
) -> Iterator[tuple[datetime, datetime]]:
    """As written, then in the file's zone. In the job's zone one day could span two dates."""
    yield start, end
    if home and start.tzinfo and end.tzinfo:
        yield start.astimezone(home), end.astimezone(home)


def _home_zone(calendar: Any) -> tzinfo | None:
    try:
        return load_zone(str(calendar["X-WR-TIMEZONE"]))
    except (KeyError, ValueError, OSError):
        return None


def _is_cancelled(event: Any) -> bool:
    return str(event.get("STATUS", "")).strip().upper() == "CANCELLED"


def _title(event: Any, key: str = "SUMMARY") -> str | None:
    text = "".join(c if c.isprintable() else " " for c in str(event.get(key, ""))[:200])
    return " ".join(text.split()) or None
