"""A cadence with its zone, calendar, dates and cap."""

from collections.abc import Callable
from datetime import UTC, date

from whenabouts.rules.attempt import RunKind, WorkingDayVerdict
from whenabouts.rules.cadences import cadence_of
from whenabouts.rules.cadences.base import Moment, Origin, Values, WorkingDays
from whenabouts.rules.instants import END_OF_TIME, SECOND, day_of, read_moment, wall_minute
from whenabouts.rules.statuses import EndReason
from whenabouts.timezones import load_zone

_ANY_DAY = WorkingDayVerdict(True, "every day")
_DATE_LENGTH = len("2027-01-31")
_NO_LAST_DAY = date.max.toordinal()
_LAST_DAY = day_of(END_OF_TIME, UTC)
_NO_CAP = 1 << 62
_CLOSED_DAYS_SEARCHED = 400


def last_start(deadline: int) -> int:
    """Deadlines compare in whole seconds, so a slot exactly at one has time to start."""
    return deadline - deadline % SECOND + SECOND - 1


class Timetable:
    """Built from normalised values. It holds no seed, so jobs on one schedule share it."""

    def __init__(self, values: Values, calendar: WorkingDays | None) -> None:
        self.values = values
        self.zone = load_zone(values["timezone"])
        self.calendar = calendar
        self.cadence = cadence_of(values)(values, self.zone, calendar)
        self.max_runs: int = values.get("max_runs", _NO_CAP)
        self.has_cap = "max_runs" in values
        self.not_before, self.first_day = -END_OF_TIME, 0
        self.not_after, self.last_day = END_OF_TIME, _NO_LAST_DAY
        if text := values.get("not_before"):
            self.not_before = read_moment(text, self.zone)
            if len(text) == _DATE_LENGTH:
                self.first_day = date.fromisoformat(text).toordinal()
        if text := values.get("not_after"):
            if len(text) == _DATE_LENGTH:
                self.last_day = date.fromisoformat(text).toordinal()
            else:
                self.not_after = last_start(read_moment(text, self.zone))

    def after(self, instant: int, origin: Origin) -> Moment | None:
        """The first slot after `instant` that `not_before` allows. It may be past the deadline."""
        moment = self.cadence.after(max(instant, self.not_before - 1), origin)
        return self._from_day(self.first_day, moment, origin)

    def origin_of_unstored(self, seed: bytes, now: int) -> Origin:
        """Intervals count from `now`. Drawn days are not cut short there, or each asking would
        draw the rest of the period again."""
        days = self.cadence.days
        return Origin(seed, 0 if days and days.is_drawn else now)

    def midnight_after(self, day: int) -> int:
        return wall_minute(day + 1, 0, self.zone) if day < _LAST_DAY else END_OF_TIME

    def after_day(self, day: int, moment: Moment, origin: Origin) -> Moment | None:
        """The first slot after `moment` whose date is later than `day`."""
        midnight = self.midnight_after(day)
        if midnight == END_OF_TIME:
            return None
        later = self.cadence.after(max(moment.at, midnight - 1), origin)
        return self._from_day(day + 1, later, origin)

    def after_run(self, ended_at: int, unit: Callable[[], float]) -> Moment | None:
        return self.cadence.after_run(max(ended_at, self.not_before), unit)

    def starts_after(self, declared_at: int) -> int:
        """A job that is declared exactly at its `not_before` has the slot at that instant."""
        return self.cadence.starts_after(declared_at - (declared_at == self.not_before))

    def ranges(self, day: int) -> list[tuple[int, int, RunKind | None]]:
        """When each of the date's ranges opens and closes, within the job's dates."""
        ranges = []
        for start, end, kind in self.cadence.ranges(day):
            opens = max(wall_minute(day, start, self.zone), self.not_before)
            closes = min(wall_minute(day, end, self.zone), self.not_after)
            if opens <= closes and self.first_day <= day <= self.last_day:
                ranges.append((opens, closes, kind))
        return ranges

    def verdict(self, day: int) -> WorkingDayVerdict:
        return self.calendar(date.fromordinal(day)) if self.calendar else _ANY_DAY

    def in_time(self, moment: Moment) -> bool:
        """A check-in is in time only if its check-out is."""
        return moment.day <= self.last_day and (moment.checkout or moment.at) <= self.not_after

    def end_reason(self, moment: Moment | None, run_count: int) -> EndReason | None:
        """Why `moment` is not the next slot after `run_count` runs; None when it is."""
        if run_count >= self.max_runs:
            return EndReason.MAX_RUNS
        if moment is None:
            return EndReason.EXHAUSTED
        return None if self.in_time(moment) else EndReason.DEADLINE

    def deadline(self, moment: Moment) -> int:
        """The last instant at which the job's dates let an attempt at this slot start."""
        if self.last_day == _NO_LAST_DAY:
            return self.not_after
        if moment.day == self.last_day:
            return self.cadence.day_end(moment)
        return max(wall_minute(self.last_day + 1, 0, self.zone) - 1, self.cadence.day_end(moment))

    def window_end(self, moment: Moment, grace: int | None) -> int:
        if grace is not None:
            return min(moment.at + grace, END_OF_TIME)
        end = self.cadence.default_window_end(moment)
        return end or (self.cadence.day_end(moment) if self.calendar else END_OF_TIME)

    def next_working(self, moment: Moment | None, origin: Origin) -> Moment | None:
        """`moment`, or the first slot after it, that falls on a working day, if one is in sight."""
        for _ in range(_CLOSED_DAYS_SEARCHED):
            if moment is None or self.verdict(moment.day).is_working:
                return moment
            moment = self.after_day(moment.day, moment, origin)
        return None

    def _from_day(self, day: int, moment: Moment | None, origin: Origin) -> Moment | None:
        while moment is not None and moment.day < day:
            moment = self.cadence.following(moment, origin)
        return moment
