"""From a model's `when` and its companions to a `Schedule` that keeps to the limits."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from whenabouts.agents.limits import Limits
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import (
    is_date,
    parse_length,
    parse_until,
    read_bound,
    read_length_range,
)
from whenabouts.options.parse.ranges import range_text, read_daily, read_hours
from whenabouts.options.parse.values import read_cap
from whenabouts.options.parse.when import read_when
from whenabouts.options.problems import read_named
from whenabouts.rules import spacing
from whenabouts.rules.cadences.base import unwrapped
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.durations import format_duration
from whenabouts.rules.instants import (
    MINUTE,
    SECOND,
    day_of,
    local_text,
    read_moment,
    to_datetime,
    to_instant,
    wall_minute,
)
from whenabouts.rules.week_tables import parts_of
from whenabouts.schedule import Schedule
from whenabouts.scheduler.facade import possible_days

_STILL_NOW = 2 * MINUTE
"""A model takes a while to answer, so a time this far in the past means now."""


class Timing:
    """One call's schedule. Building it raises `ScheduleError` if the limits do not allow it."""

    def __init__(
        self, arguments: Mapping[str, Any], limits: Limits, zone: ZoneInfo, now: int
    ) -> None:
        self._zone, self._now = zone, now
        self._least = parse_length(limits.min_interval)
        self._hours = read_hours(limits.hours) if limits.hours else None
        self._end = now + parse_length(limits.lifetime)
        self._end -= self._end % SECOND
        self._options = self._read(arguments)
        self.notes: list[Message] = []
        """What the limits changed."""
        self.is_once = "once" in self._options
        if self.is_once:
            self._limit_once()
        else:
            self._limit_dates()
            if "random" in self._options:
                self._limit_random()
            elif "every" in self._options:
                self._limit_every()
            else:
                self._limit_times_of_day()
        self.schedule = Schedule(**self._options)
        self.slots = list(islice(self.schedule.upcoming(to_datetime(now)), 3))
        if not self.slots:
            raise ScheduleError(Message("agent.never", end=local_text(self._end, zone)))

    def _read(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        options: dict[str, Any] = {**read_named("when", arguments["when"], read_when)}
        if "between" in arguments:
            hours = read_named("between", arguments["between"], read_hours)
            if "random" not in options:
                raise ScheduleError(Message("agent.between_needs_random"))
            if "between" in options and read_hours(options["between"]) != hours:
                raise ScheduleError(Message("when.said_twice", option="between"))
            options["between"] = range_text(hours)
        readers = {"max_runs": read_cap, "not_before": read_bound, "not_after": read_bound}
        for name, read in readers.items():
            if name in arguments:
                options[name] = read_named(name, arguments[name], read)
        options |= {"calendar": arguments.get("calendar"), "timezone": self._zone.key}
        return {name: value for name, value in options.items() if value is not None}

    def _limit_once(self) -> None:
        at = parse_until(self._options["once"], self._zone, self._now)
        if at < self._now - _STILL_NOW:
            raise ScheduleError(Message("agent.past", at=local_text(at, self._zone)))
        # A job never repeats a slot, and the wake-up under way may have been due at this instant.
        at = max(at, self._now + 1)
        if self._hours and (opens := spacing.next_open(at, self._hours, self._zone)) != at:
            self.notes.append(Message("agent.moved", hours=range_text(self._hours)))
            at = opens
        self._check_lifetime(at)
        self._options["once"] = to_datetime(at)
        # A cap would end a job that schedules itself again while it is being delivered.
        self._options.pop("max_runs", None)

    def _check_lifetime(self, at: int) -> None:
        if at > self._end:
            raise ScheduleError(Message("agent.too_far", end=local_text(self._end, self._zone)))

    def _limit_dates(self) -> None:
        if "not_before" in self._options:
            self._check_lifetime(read_moment(self._options["not_before"], self._zone))
        asked = self._asked_end()
        if asked is not None and asked <= self._end:
            return
        if asked is not None:
            self.notes.append(Message("agent.shortened", end=local_text(self._end, self._zone)))
        self._options["not_after"] = to_datetime(self._end)

    def _asked_end(self) -> int | None:
        if (text := self._options.get("not_after")) is None:
            return None
        at = read_moment(read_bound(text), self._zone)
        if isinstance(text, str) and is_date(text):
            return wall_minute(day_of(at, self._zone) + 1, 0, self._zone) - SECOND
        return at

    def _limit_random(self) -> None:
        if read_named("when", self._options["random"], read_length_range)[0] < self._least:
            raise self._too_often()
        if self._hours:
            asked = self._options.get("between")
            hours = spacing.shared_hours(read_hours(asked), self._hours) if asked else self._hours
            if hours is None:
                raise self._outside_hours()
            self._options["between"] = range_text(hours)

    def _limit_every(self) -> None:
        interval = parse_length(self._options["every"])
        if interval < self._least:
            raise self._too_often()
        if not self._hours:
            return
        # Otherwise an updated job would count from its creation, and have other slots than these.
        self._options.setdefault("not_before", to_datetime(self._now + interval))
        for slot in Schedule(**self._options).upcoming(to_datetime(self._now)):
            at = to_instant(slot.at)
            if spacing.next_open(at, self._hours, self._zone) != at:
                raise self._outside_hours()

    def _limit_times_of_day(self) -> None:
        options = self._options
        if "cron" in options:
            cron = read_named("when", options["cron"], parse_cron)
            if cron.hashed:
                raise ScheduleError(Message("agent.hashed_cron"))
            spans = spacing.cron_spans(cron)
        else:
            parts = map(unwrapped, parts_of(read_named("when", options["daily"], read_daily)))
            spans = [(start * 60, end * 60) for start, end in parts]
        if "times" in options:
            options["min_gap"] = f"{max(1, -(-self._least // MINUTE))}m"
        if not spacing.are_apart(spans, self._days(), self._least):
            raise self._too_often()
        if self._hours and not all(spacing.is_within(span, self._hours) for span in spans):
            raise self._outside_hours()

    def _days(self) -> Iterator[int]:
        return possible_days(Schedule(**self._options), self._now)

    def _too_often(self) -> ScheduleError:
        return ScheduleError(Message("agent.too_often", least=format_duration(self._least)))

    def _outside_hours(self) -> ScheduleError:
        return ScheduleError(Message("agent.outside_hours", hours=range_text(self._hours or ())))
