"""A cadence with its zone, calendar, dates and cap."""

from datetime import date
from zoneinfo import ZoneInfo

from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.cadences import CADENCES
from whenabouts.rules.cadences.base import Moment, Origin, Values, WorkingDays
from whenabouts.rules.cadences.gap import RandomGap
from whenabouts.rules.instants import END_OF_TIME, SECOND, read_moment, wall_minute
from whenabouts.rules.statuses import EndReason

_ANY_DAY = WorkingDayVerdict(True, "every day")
_DATE_LENGTH = len("2027-01-31")
_NO_LAST_DAY = date.max.toordinal()
_NO_CAP = 1 << 62
_CLOSED_DAYS_SEARCHED = 400


def last_start(deadline: int) -> int:
    """Deadlines compare in whole seconds, so a slot exactly at one has time to start."""
    return deadline - deadline % SECOND + SECOND - 1


class Timetable:
    """Built from normalised values. It holds no seed, so jobs on one schedule share it."""

    def __init__(self, values: Values, calendar: WorkingDays | None) -> None:
        self.values = values
        self.zone = ZoneInfo(values["timezone"])
        self.calendar = calendar
        (option,) = CADENCES.keys() & values.keys()
        self.cadence = CADENCES[option](values, self.zone, calendar)
        self.gap = self.cadence if isinstance(self.cadence, RandomGap) else None
        self.is_pair = option == "checkin"
        self.max_runs: int = values.get("max_runs", _NO_CAP)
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

    def next_day(self, moment: Moment, origin: Origin) -> Moment | None:
        """The first slot with a later date."""
        midnight = wall_minute(moment.day + 1, 0, self.zone)
        later = self.cadence.after(max(moment.at, midnight - 1), origin)
        return self._from_day(moment.day + 1, later, origin)

    def draw_gap(self, start: int, unit: float) -> Moment | None:
        return self.gap.draw(max(start, self.not_before), unit) if self.gap else None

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

    def next_working(
        self, moment: Moment | None, origin: Origin, stop_at_deadline: bool = False
    ) -> Moment | None:
        """`moment`, or the first slot after it, that falls on a working day, if one is in sight."""
        for _ in range(_CLOSED_DAYS_SEARCHED):
            if moment is None or self.verdict(moment.day).is_working:
                return moment
            if stop_at_deadline and not self.in_time(moment):
                return moment
            moment = self.next_day(moment, origin)
        return None

    def _from_day(self, day: int, moment: Moment | None, origin: Origin) -> Moment | None:
        while moment is not None and moment.day < day:
            moment = self.cadence.following(moment, origin)
        return moment
