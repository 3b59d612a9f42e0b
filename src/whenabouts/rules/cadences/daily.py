"""`daily`: one minute a day from a range, or `times` of them."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache

from whenabouts.rules.cadences.base import SHORT_GRACE, Moment, Origin, Values, WorkingDays
from whenabouts.rules.cadences.by_day import ByDay, day_nominal, unwrapped
from whenabouts.rules.draws import day_words, minute_within
from whenabouts.rules.instants import HOUR, MINUTE, day_text, to_datetime, wall_minute
from whenabouts.rules.minute_sets import draw_minutes

_LONGEST_CLOCK_CHANGE = 3 * HOUR


class Daily(ByDay):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.start, self.end = unwrapped(values["daily"])
        self.times: int = values.get("times", 1)
        self.min_gap: int = values.get("min_gap", MINUTE)
        self.in_blocks = values.get("spread") == "blocks"
        self.needs_seed = self.start != self.end or self.chance < 1

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        if self.times > 1:
            return _draw_several(self, day, seed)
        minute = minute_within(day_words(seed, date.fromordinal(day))[0], self.start, self.end)
        return (Moment(wall_minute(day, minute, self.zone), day_nominal(day, 0), day),)

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        if self.times > 1:
            # A slot kept through an edit stands in for the draw of its number.
            later = self.after(moment.at, origin)
            while later and later.nominal <= moment.nominal:
                later = self.after(later.at, origin)
            return later
        return super().following(moment, origin)

    def may_follow(self, last: Moment, moment: Moment) -> bool:
        too_close = moment.day == last.day and moment.at - last.at < self.min_gap
        return moment.nominal > last.nominal and not too_close

    def adopt(self, kept: Moment, fresh: Moment, origin: Origin) -> Moment:
        opens, closes = (wall_minute(kept.day, end, self.zone) for end in (self.start, self.end))
        allowed = (
            kept.nominal <= fresh.nominal
            and opens <= kept.at <= closes
            and self.has_draw(kept.day, origin.seed)
            and self._fits_among_draws(kept, origin.seed)
        )
        return kept if allowed else fresh

    def _fits_among_draws(self, kept: Moment, seed: bytes) -> bool:
        """Whether it can replace the draw of its number, with the later ones still fitting."""
        rest = [moment for moment in self.draw(kept.day, seed) if moment.nominal >= kept.nominal]
        if not rest or self.in_blocks:
            return kept in rest
        return len(rest) == 1 or rest[1].at - kept.at >= self.min_gap

    def default_window_end(self, moment: Moment) -> int | None:
        if self.times > 1:
            return moment.at + SHORT_GRACE
        if self.start == self.end:
            return None
        return wall_minute(moment.day, self.end, self.zone) + SHORT_GRACE

    def existing_minutes(self, day: int) -> tuple[int, Sequence[int]]:
        """Where the day's range opens, and its minutes in real time from there."""
        opens = wall_minute(day, self.start, self.zone)
        beyond = wall_minute(day, self.end, self.zone) + _LONGEST_CLOCK_CHANGE
        if len({to_datetime(at, self.zone).utcoffset() for at in (opens - 1, beyond)}) == 1:
            return opens, range(self.end - self.start + 1)
        # In a repeated hour, a range of nearly a day could reach into the next day's.
        beyond = min(beyond, wall_minute(day + 1, self.start, self.zone))
        midnight = datetime.fromordinal(day)
        first, last = (midnight + timedelta(minutes=end) for end in (self.start, self.end))
        return opens, tuple(
            offset
            for offset, at in enumerate(range(opens, beyond, MINUTE))
            if first <= to_datetime(at, self.zone).replace(tzinfo=None) <= last
        )


@lru_cache(maxsize=256)
def _draw_several(daily: Daily, day: int, seed: bytes) -> tuple[Moment, ...]:
    opens, minutes = daily.existing_minutes(day)
    gap, label = daily.min_gap // MINUTE, f"times:{day_text(day)}"
    drawn = draw_minutes(minutes, daily.times, gap, daily.in_blocks, seed, label)
    return tuple(
        Moment(opens + offset * MINUTE, day_nominal(day, index), day)
        for index, offset in enumerate(drawn)
    )
