"""A job's days: its day rule, with its calendar, its dates and `roll`."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, tzinfo

from whenabouts.rules.cadences.base import Moment, Origin, Values, WorkingDays
from whenabouts.rules.days.matching import (
    SEARCH_DAYS,
    nearest_working,
    next_in_period,
    next_weekly,
)
from whenabouts.rules.days.parse import parse_day_rule
from whenabouts.rules.days.periods import LAST_DAY, aligned, days_in, period_of
from whenabouts.rules.days.recurrence import next_recurring
from whenabouts.rules.days.rule import (
    MONDAY_TO_FRIDAY,
    DayInterval,
    DayRule,
    Drawn,
    EveryWorkingDay,
    InPeriod,
    Recurrence,
    Weekly,
)
from whenabouts.rules.draws import shuffled_days
from whenabouts.rules.instants import END_OF_TIME, day_of, read_moment
from whenabouts.rules.week_tables import weekday_of

_CENTURY = 36_525
_MAX_KNOWN_DAYS = 800
_STEPS = {"next": 1, "previous": -1}


def counts_from_anchor(rule: DayRule) -> bool:
    match rule:
        case DayInterval():
            return rule.every > 1
        case Weekly():
            return rule.every > 1 or not rule.weekdays
        case InPeriod():
            return rule.every > 1 or not rule.places
        case Recurrence():
            names_days = rule.week_numbers or rule.year_days or rule.month_days or rule.weekdays
            return rule.every > 1 or bool(rule.count) or not (names_days or rule.frequency == "day")
    return False


class ChosenDays:
    def __init__(
        self,
        values: Values,
        zone: tzinfo,
        calendar: WorkingDays | None,
        draw: Callable[[int, bytes], Sequence[Moment]] = lambda day, seed: (),
        has_hours: Callable[[int], object] = lambda day: True,
    ) -> None:
        """`draw` and `has_hours` say whether a day at the edge of the job's dates has a slot."""
        self.rule = rule = parse_day_rule(values["on_days"])
        self.is_drawn = isinstance(rule, Drawn)
        self._zone, self._calendar, self._draw, self._has_hours = zone, calendar, draw, has_hours
        self._known_days: dict[int, bool] = {}
        self._ics_version: object = None
        self._step = 0 if self.is_drawn else _STEPS.get(values.get("roll", ""), 0)
        self._counts_from_anchor = counts_from_anchor(rule)
        self._first_day, self._not_before = _bound(values.get("not_before"), zone, 0, -END_OF_TIME)
        self._last_day, self._not_after = _bound(values.get("not_after"), zone)
        self._until_day, self._until = _bound(
            rule.until if isinstance(rule, Recurrence) else None, zone
        )
        self._week_start = weekday_of(self._first_day) if self._first_day else 0
        self.needs_anchor = (self._counts_from_anchor or self.is_drawn) and not self._first_day

    def each_from(self, day: int, origin: Origin) -> Iterator[int]:
        """The job's days in order, for a century after the first."""
        found = first = self.first_from(day, origin)
        while first and found:
            yield found
            if found > first + _CENTURY:
                return
            found = self.first_from(found + 1, origin)

    def first_from(self, day: int, origin: Origin) -> int | None:
        """The first of the job's days that is `day` or later."""
        self._forget_days_if_ics_changed()
        if not self._step:
            return self._named_from(day, origin)
        # Days off just before `day` may roll forward to it; those from it on may roll back past it.
        if self._step > 0:
            start = (nearest_working(day - 1, -1, self.is_working) or day - 1) + 1
        else:
            start = nearest_working(day, 1, self.is_working) or LAST_DAY
        named = self._named_from(start, origin)
        return named and nearest_working(named, self._step, self.is_working)

    def moved_from(self, day: int, origin: Origin) -> int | None:
        """The nearest day off that rolls to `day`, unless the rule names `day` itself."""
        self._forget_days_if_ics_changed()
        if not self._step or not self.is_working(day) or self._is_named(day, origin):
            return None
        for off in range(day - self._step, day - self._step * SEARCH_DAYS, -self._step):
            if self.is_working(off):
                break
            if self._is_named(off, origin):
                return off
        return None

    def moved_to(self, day: int, origin: Origin) -> int | None:
        self._forget_days_if_ics_changed()
        if not self._step or self.is_working(day) or not self._is_named(day, origin):
            return None
        return nearest_working(day, self._step, self.is_working)

    def is_working(self, day: int) -> bool:
        if self._calendar is None:
            return weekday_of(day) in MONDAY_TO_FRIDAY
        # Another thread may replace the dictionary, and the new one must get no old answer.
        known_days = self._known_days
        if (known := known_days.get(day)) is not None:
            return known
        verdict = self._calendar(date.fromordinal(day))
        if not verdict.problem:
            if len(known_days) >= _MAX_KNOWN_DAYS:
                known_days.clear()
            known_days[day] = verdict.is_working
        # While a calendar cannot be read, its slots are skipped with a record, and not lost.
        return verdict.is_working or verdict.source == "on_unknown"

    def drawn_period(self, day: int) -> range:
        """The period of drawn days that holds `day`; empty for any other rule."""
        if not isinstance(self.rule, Drawn):
            return range(day, day)
        period = self.rule.period
        return days_in(period_of(day, period, self._week_start), period, self._week_start)

    def _forget_days_if_ics_changed(self) -> None:
        """Looking at the file is slow, so it is done once for a search, and not for each day."""
        if self._calendar and (version := self._calendar.ics_version()) != self._ics_version:
            self._known_days, self._ics_version = {}, version

    def _is_named(self, day: int, origin: Origin) -> bool:
        return self._named_from(day, origin) == day

    def _named_from(self, day: int, origin: Origin) -> int | None:
        if day >= LAST_DAY:
            return None
        anchor = self._first_day
        if self._counts_from_anchor and not anchor:
            anchor = origin.created_on(self._zone)
        found: int | None
        match rule := self.rule:
            case Weekly():
                found = next_weekly(rule, day, anchor)
            case InPeriod():
                found = next_in_period(rule, day, anchor, self.is_working)
            case DayInterval():
                found = aligned(day, anchor, rule.every)
            case Drawn():
                found = self._next_drawn(rule, day, origin)
            case EveryWorkingDay():
                found = nearest_working(day, 1, self.is_working)
            case Recurrence():
                found = next_recurring(rule, day, anchor or 1)
                if found and not self._ends_by(found, self._until_day, self._until, origin):
                    return None
        return found if found and found < LAST_DAY else None

    def _next_drawn(self, rule: Drawn, day: int, origin: Origin) -> int | None:
        limit = min(day + SEARCH_DAYS, LAST_DAY)
        while day < limit:
            period = self.drawn_period(day)
            if ahead := [each for each in self._drawn(rule.count, period, origin) if each >= day]:
                return min(ahead)
            day = period.stop
        return None

    def _drawn(self, count: int, period: range, origin: Origin) -> list[int]:
        start, days = max(origin.anchor, self._not_before - 1), []
        if (edit := origin.edit) and day_of(edit.at, self._zone) <= period.stop:
            start, days = max(start, edit.at), [day for day in edit.days_used if day in period]
        start_day = day_of(start, self._zone) if start > 0 else 0
        # The range of the day before may still be open.
        first_day = max(start_day - 1, self._first_day)
        # A period past the deadline is drawn whole, so the job has a slot there that ends it.
        is_cut = period.start <= self._last_day < period.stop
        for day in shuffled_days(origin.seed, period):
            if len(days) >= count:
                break
            if day < first_day or day in days or not self._has_hours(day):
                continue
            if self._calendar and not self.is_working(day):
                continue
            if day <= start_day and any(slot.at <= start for slot in self._draw(day, origin.seed)):
                continue
            if not is_cut or self._ends_by(day, self._last_day, self._not_after, origin):
                days.append(day)
        return days

    def _ends_by(self, day: int, last_day: int, limit: int, origin: Origin) -> bool:
        """Whether the day's first slot is within a limit that `_bound` has read."""
        if day != last_day:
            return day < last_day
        first = self._draw(day, origin.seed)[:1]
        return all((slot.checkout or slot.at) <= limit for slot in first)


def _bound(
    text: str | None, zone: tzinfo, no_day: int = LAST_DAY, no_instant: int = END_OF_TIME
) -> tuple[int, int]:
    """The day of a date or date-time, and the instant if it has one."""
    if text is None:
        return no_day, no_instant
    if "T" not in text:
        return date.fromisoformat(text).toordinal(), no_instant
    instant = read_moment(text, zone)
    return day_of(instant, zone), instant
