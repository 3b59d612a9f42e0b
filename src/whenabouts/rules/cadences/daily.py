"""`daily`: one minute from each of a day's parts, or `times` of them from its one range."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import (
    SHORT_GRACE,
    Moment,
    Objection,
    Origin,
    Proposal,
    Values,
    WallRange,
    WorkingDays,
    day_nominal,
    unwrapped,
)
from whenabouts.rules.cadences.by_day import ByDay
from whenabouts.rules.draws import part_minute
from whenabouts.rules.instants import HOUR, MINUTE, day_text, to_datetime, wall_minute
from whenabouts.rules.minute_sets import draw_minutes, most_that_fit
from whenabouts.rules.week_tables import (
    entries,
    entry_for,
    has_eve,
    is_eve,
    is_table,
    parts_of,
    weekday_of,
)
from whenabouts.rules.wording.phrases import Words, clock, on_days, only_on, spaced, with_and
from whenabouts.rules.wording.week_tables import table_words

_LONGEST_CLOCK_CHANGE = 3 * HOUR


class Daily(ByDay):
    _every_day: Sequence[WallRange] = ()
    """Empty if the hours are a table by weekday."""
    _eve_calendar: WorkingDays | None = None

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self._daily = values["daily"]
        self.times: int = values.get("times", 1)
        if is_table(self._daily):
            self._eve_calendar = calendar if has_eve(self._daily) else None
            days = [_ranges(bounds) for bounds in entries(self._daily)]
            all_parts = sorted(part for parts in days for part in parts)
            self.start, self.end = all_parts[0].start, max(part.end for part in all_parts)
            self.draws_per_day = self.times * max(map(len, days))
        else:
            self._every_day = all_parts = _ranges(self._daily)
            self.start, self.end = all_parts[0].start, all_parts[-1].end
            self.draws_per_day = self.times * len(all_parts)
        self.min_gap: int = values.get("min_gap", MINUTE)
        self.in_blocks = values.get("spread") == "blocks"
        self.needs_seed |= self.chance < 1
        for start, end, _ in all_parts:
            self.needs_seed |= start != end

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterator[Objection]:
        values = proposal.values
        if "times" not in values:
            if "spread" in values and not proposal.was_given("times"):
                yield Objection("spread", Message("option.needs_times"))
            # Neither shapes a single draw.
            values.pop("spread", None)
            values.pop("min_gap", None)
            return
        days = entries(values["daily"])
        if any(len(bounds) > 2 for bounds in days):
            yield Objection("times", Message("option.times_with_parts"))
            return
        shortest = min(end - start for start, end in map(unwrapped, days))
        times, gap = values["times"], values.get("min_gap", MINUTE) // MINUTE
        largest = most_that_fit(range(shortest + 1), times, gap, values.get("spread") == "blocks")
        if largest < times:
            too_many = Message("schedule.times_do_not_fit", times=times, gap=gap, largest=largest)
            yield Objection("times", too_many)

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        hours = table_words(values["daily"], lambda day: _hours_words(day, values.get("times", 1)))
        if is_table(values["daily"]):
            return only_on(hours, days)
        return [spaced([hours, on_days(days)])]

    def ranges(self, day: int) -> Sequence[WallRange]:
        if self._every_day:
            return self._every_day
        bounds = entry_for(self._daily, weekday_of(day), is_eve(day, self._eve_calendar))
        return _ranges(bounds or ())

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        parts = self.ranges(day)
        if self.times > 1 and parts:
            return _draw_several(self, day, parts[0], seed)
        moments: list[Moment] = []
        for index, (start, end, _) in enumerate(parts):
            minute = part_minute(seed, date.fromordinal(day), index, start, end)
            at = wall_minute(day, minute, self.zone)
            # Two parts in an hour that the clocks skip both move to its end, and are one slot.
            if not moments or at > moments[-1].at:
                moments.append(Moment(at, day_nominal(day, index), day))
        return moments

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        if self.draws_per_day > 1:
            # A slot kept through an edit stands in for the draw of its number.
            later = self.after(moment.at, origin)
            while later and later.nominal <= moment.nominal:
                later = self.after(later.at, origin)
            return later
        return super().following(moment, origin)

    def may_follow(self, last: Moment, moment: Moment, last_draw: Moment | None = None) -> bool:
        if moment.day == last.day:
            if moment.at - last.at < self.min_gap:
                return False
            # An edit may renumber the parts, so a part that has had its slot is known by its hours.
            is_in_parts = self.times == 1 and self.draws_per_day > 1 and last.is_draw_of_day
            if is_in_parts and self._part_holding(last) == self._part_holding(moment):
                return False
        return super().may_follow(last, moment, last_draw)

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
        part = self._part_holding(kept)
        if part is None or kept.nominal > fresh.nominal or not self.has_draw(kept.day, origin.seed):
            return fresh
        if self.times > 1:
            return kept if self._fits_among_draws(kept, origin.seed) else fresh
        # It takes the number of the part that holds it now, unless an earlier part is still ahead.
        nominal = day_nominal(kept.day, part)
        if nominal == kept.nominal:
            return kept
        return (
            Moment(kept.at, nominal, kept.day) if kept.nominal < nominal <= fresh.nominal else fresh
        )

    def _part_holding(self, moment: Moment) -> int | None:
        day = moment.day
        for index, (start, end, _) in enumerate(self.ranges(day)):
            if wall_minute(day, start, self.zone) <= moment.at <= wall_minute(day, end, self.zone):
                return index
        return None

    def _fits_among_draws(self, kept: Moment, seed: bytes) -> bool:
        """Whether it can replace the draw of its number, with the later ones still fitting."""
        rest = [moment for moment in self.draw(kept.day, seed) if moment.nominal >= kept.nominal]
        if not rest or self.in_blocks:
            return kept in rest
        return len(rest) == 1 or rest[1].at - kept.at >= self.min_gap

    def default_window_end(self, moment: Moment) -> int | None:
        parts = self.ranges(moment.day)
        index = 0 if len(parts) == 1 else self._part_holding(moment)
        if self.times > 1 or index is None:
            return moment.at + SHORT_GRACE
        start, end, _ = parts[index]
        return None if start == end else wall_minute(moment.day, end, self.zone) + SHORT_GRACE

    def existing_minutes(self, day: int, hours: WallRange) -> tuple[int, Sequence[int]]:
        """Where the day's range opens, and its minutes in real time from there."""
        opens = wall_minute(day, hours.start, self.zone)
        beyond = wall_minute(day, hours.end, self.zone) + _LONGEST_CLOCK_CHANGE
        if len({to_datetime(at, self.zone).utcoffset() for at in (opens - 1, beyond)}) == 1:
            return opens, range(hours.end - hours.start + 1)
        # In a repeated hour, a range of nearly a day could reach into the next day's.
        for tomorrow in self.ranges(day + 1):
            beyond = min(beyond, wall_minute(day + 1, tomorrow.start, self.zone))
        midnight = datetime.fromordinal(day)
        first, last = (midnight + timedelta(minutes=end) for end in (hours.start, hours.end))
        return opens, tuple(
            offset
            for offset, at in enumerate(range(opens, beyond, MINUTE))
            if first <= to_datetime(at, self.zone).replace(tzinfo=None) <= last
        )


def _ranges(bounds: Sequence[int]) -> list[WallRange]:
    if len(bounds) == 2:
        return [WallRange(*unwrapped(bounds))]
    return [WallRange(*unwrapped(part)) for part in parts_of(bounds)]


def _hours_words(bounds: Sequence[int], times: int) -> Words:
    parts = [(clock(start), clock(end)) for start, end in parts_of(bounds)]
    if all(start == end for start, end in parts):
        return Message("words.at", times=with_and([start for start, _ in parts]))
    if len(parts) == 1:
        start, end = parts[0]
        if times == 1:
            return Message("words.daily_draw", start=start, end=end)
        return Message("words.daily_draws", count=times, start=start, end=end)
    return with_and(
        [
            Message("words.at", times=start)
            if start == end
            else Message("words.daily_part", start=start, end=end)
            for start, end in parts
        ]
    )


@lru_cache(maxsize=256)
def _draw_several(daily: Daily, day: int, hours: WallRange, seed: bytes) -> tuple[Moment, ...]:
    opens, minutes = daily.existing_minutes(day, hours)
    gap, label = daily.min_gap // MINUTE, f"times:{day_text(day)}"
    drawn = draw_minutes(minutes, daily.times, gap, daily.in_blocks, seed, label)
    return tuple(
        Moment(opens + offset * MINUTE, day_nominal(day, index), day)
        for index, offset in enumerate(drawn)
    )
