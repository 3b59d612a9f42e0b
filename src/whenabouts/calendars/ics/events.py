"""The all-day events of an ICS text. Importing this needs the extra `ics`."""

import re
import unicodedata
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple

import icalendar
import recurring_ical_events  # type: ignore[import-untyped,unused-ignore]
from dateutil.rrule import rrulestr  # type: ignore[import-untyped,unused-ignore]

from whenabouts.calendars.ics.text import event_texts, unfolded, without_meetings
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.timezones import load_zone

_DAY = timedelta(days=1)
_LAST_MINUTE = time(23, 59)
_FIRST_MINUTE = time(0, 1)
# Midnight in New Zealand's summer, the furthest east that is told apart from the far west.
_EARLIEST_MIDNIGHT_IN_UTC = time(11)
_MAX_NAMED = 10
_MAX_TEXT_LENGTH = 200
_RAPID_RULE = re.compile(r"(?im)^(?:RRULE|EXRULE)\b.*\bFREQ=(?:SECONDLY|MINUTELY)")
_CALENDAR_BEGINS = re.compile(r"(?im)^BEGIN:VCALENDAR$")
_CALENDAR_ENDS = re.compile(r"(?im)^END:VCALENDAR$")
_HOME_ZONE = re.compile(r"(?im)^X-WR-TIMEZONE[^:\n]*+:(.*)")
_ZONE = re.compile(r"(?im)^BEGIN:VTIMEZONE\n(?:(?!(?:BEGIN|END):VTIMEZONE).*\n)*+END:VTIMEZONE$")
_DATE_LINE = re.compile(r"(?i)\b(?:DTSTART|DTEND|DURATION|RRULE|RDATE|EXDATE|RECURRENCE-ID)")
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


class _OddEventError(ScheduleError):
    """Costs one event, where any other `ScheduleError` costs the file."""


class AllDayEvents:
    def __init__(self, text: str, name: str, ignore: Sequence[str] = ()) -> None:
        self._name = name
        self._ignore = [_searchable(phrase) for phrase in ignore]
        text = unfolded(text)
        calendars = _CALENDAR_BEGINS.split(text)[1:]
        if not calendars or not _CALENDAR_ENDS.search(calendars[-1]):
            raise ScheduleError(Message("calendar.ics_not_calendar", file=name))
        if _RAPID_RULE.search(text):
            raise self._too_many_repeats()
        self._empty_rules = 0
        self._repeats: list[_Repeats] = []
        self._left_out: dict[str, Message] = {}
        self._gives_days_off = False
        # Each series is expanded alone, so that an error in one does not cost the others.
        self._series: list[tuple[Any, str, tzinfo | None]] = []
        for calendar in calendars:
            zone = _home_zone(calendar)
            for definition in _ZONE.findall(calendar):
                # Parsing a zone registers it. Without it, its events' times are read as written.
                with suppress(Exception):
                    icalendar.Timezone.from_ical(definition.encode())
            for series in _by_uid(self._events(without_meetings(calendar))):
                with self._leaving_out(_label(series[0])):
                    self._add_series(series, zone)
        if self._left_out and not self._series:
            # Nothing was read, so `on_unknown` has to decide.
            raise ScheduleError(next(iter(self._left_out.values())))

    def spans_in(self, year: int) -> list[tuple[date, date, str | None]]:
        """Each event's first day in the year, the day after its last, and its title."""
        self._check_cost(year)
        first, last = date(year, 1, 1), date(year, 12, 31)
        spans = []
        for query, label, zone in self._series:
            with self._leaving_out(label):
                for event in query.between(first - 2 * _DAY, last + 2 * _DAY):
                    if (span := _whole_days(event, zone)) and self._counts(event):
                        spans.append(
                            (max(span[0], first), min(span[1], last + _DAY), _title(event))
                        )
        return [span for span in spans if span[0] < span[1]]

    def warnings(self) -> list[Message]:
        problems = list(self._left_out.values())
        found = [Message("calendar.ics_left_out", problem=p) for p in problems[:_MAX_NAMED]]
        if more := len(problems) - len(found):
            found.append(Message("calendar.ics_more_left_out", file=self._name, number=more))
        if not self._gives_days_off:
            found.append(Message("calendar.ics_no_days", file=self._name))
        return found

    @contextmanager
    def _leaving_out(self, label: str) -> Iterator[None]:
        """Whatever the libraries raise over one event, that event is left out and named."""
        try:
            yield
        except _OddEventError as error:
            self._left_out[repr(error.reason)] = error.reason
        except ScheduleError:
            raise
        except Exception as error:
            cause = _one_line(str(error) or type(error).__name__)
            problem = Message("calendar.ics_odd_event", event=label, file=self._name, cause=cause)
            self._left_out[repr(problem)] = problem

    def _counts(self, event: Any) -> bool:
        if _is_cancelled(event):
            return False
        texts = (_searchable(str(event.get(key, ""))) for key in ("SUMMARY", "DESCRIPTION"))
        return not (self._ignore and any(p in text for text in texts for p in self._ignore))

    def _events(self, calendar: str) -> Iterator[Any]:
        for body, is_whole in event_texts(calendar):
            label = _label_in(body)
            with self._leaving_out(label):
                if not is_whole:
                    raise self._odd("calendar.ics_unclosed", label)
                event = icalendar.Event.from_ical(f"BEGIN:VEVENT{body}END:VEVENT".encode())
                if self._counts(event):
                    self._check_dates(event, label)
                if "DTSTART" in event and not _date_errors(event):
                    _make_dates_alike(event)
                    yield event

    def _check_dates(self, event: Any, label: str) -> None:
        """The library would drop such an event, or guess its days, in silence."""
        if errors := _date_errors(event):
            raise ValueError(errors[0])
        if "DTSTART" not in event:
            raise self._odd("calendar.ics_no_start", label)
        start, end = event["DTSTART"].dt, event.get("DTEND", event["DTSTART"]).dt
        if type(start) is date and date(end.year, end.month, end.day) < start:
            raise self._odd("calendar.ics_backwards", label)

    def _odd(self, key: str, label: str) -> _OddEventError:
        return _OddEventError(Message(key, event=label, file=self._name))

    def _add_series(self, events: list[Any], zone: tzinfo | None) -> None:
        # A timed event stays if it replaces one day of an all-day series, or the reverse.
        all_day = [event for event in events if _whole_days(event, zone)]
        if not all_day:
            return
        for event in events:
            rules = event.pop("RRULE", [])
            for rule in rules if isinstance(rules, list) else [rules]:
                _end_on_local_day(rule, event.start)
                if repeats := self._estimate_repeats(rule, event.start):
                    self._check_length(event, rule, repeats)
                    self._repeats.append(repeats)
                    event.add("RRULE", rule)
        # Without the file's home zone, to which the library would shift the events.
        calendar = icalendar.Calendar()
        calendar.subcomponents = events
        self._series.append((recurring_ical_events.of(calendar), _label(events[0]), zone))
        self._gives_days_off |= any(map(self._counts, all_day))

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


def _by_uid(events: Iterator[Any]) -> list[list[Any]]:
    starts: dict[tuple[str, ...], str] = {}
    series = defaultdict(list)
    for number, event in enumerate(events):
        version = tuple(str(event.get(key)) for key in ("UID", "SEQUENCE", "RECURRENCE-ID"))
        start = str(event["DTSTART"])
        # A copied event keeps its UID, and the library would drop all copies but one.
        is_copy = starts.setdefault(version, start) != start and "RECURRENCE-ID" not in event
        series[f"unnamed-{number}" if is_copy or "UID" not in event else version[0]].append(event)
    return list(series.values())


def _date_errors(event: Any) -> list[str]:
    """A broken line that says nothing about dates does no harm."""
    return [cause for key, cause in event.errors if _DATE_LINE.search(key or cause)]


def _make_dates_alike(event: Any) -> None:
    """An event that starts on a date is all-day, whatever time its end has."""
    start, end = event["DTSTART"].dt, event.get("DTEND", event["DTSTART"]).dt
    if type(start) is date and isinstance(end, datetime):
        event["DTEND"] = icalendar.vDDDTypes(max(end.date(), start + _DAY))


def _end_on_local_day(rule: Any, start: date) -> None:
    """Outlook writes the last local midnight in UTC, which east of Greenwich is the day before."""
    until = rule.get("UNTIL", [None])[0]
    if type(start) is date and isinstance(until, datetime) and until.tzinfo:
        could_be_midnight = until.minute % 15 == 0 and until.second == 0
        if could_be_midnight and until.time() >= _EARLIEST_MIDNIGHT_IN_UTC:
            rule["UNTIL"] = [until.date() + _DAY if until.date() < date.max else date.max]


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
        if max(first.time(), last.time()) <= _FIRST_MINUTE and last.date() > first.date():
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


def _home_zone(calendar: str) -> tzinfo | None:
    named = _HOME_ZONE.search(calendar)
    try:
        return load_zone(named[1].strip()) if named else None
    except (KeyError, ValueError, OSError):
        return None


def _is_cancelled(event: Any) -> bool:
    return str(event.get("STATUS", "")).strip().upper() == "CANCELLED"


def _title(event: Any, key: str = "SUMMARY") -> str | None:
    return _one_line(str(event.get(key, ""))) or None


def _label(event: Any) -> str:
    return _title(event) or _title(event, "UID") or str(event.start)


def _label_in(body: str) -> str:
    """What to call an event that may not parse."""
    for key in ("SUMMARY", "UID", "DTSTART"):
        if found := re.search(rf"(?im)^{key}[^:\n]*+:(.+)", body):
            return _one_line(found[1])
    return "?"


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text[:_MAX_TEXT_LENGTH]).split())


def _searchable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
