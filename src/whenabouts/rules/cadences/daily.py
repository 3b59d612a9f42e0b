"""`daily`: one minute a day from a range, or `times` of them."""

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
from whenabouts.rules.draws import day_words, minute_within
from whenabouts.rules.instants import HOUR, MINUTE, day_text, to_datetime, wall_minute
from whenabouts.rules.minute_sets import draw_minutes, most_that_fit
from whenabouts.rules.wording.phrases import Words, clock, on_days, spaced

_LONGEST_CLOCK_CHANGE = 3 * HOUR


class Daily(ByDay):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.start, self.end = unwrapped(values["daily"])
        self.draws_per_day = values.get("times", 1)
        self.min_gap: int = values.get("min_gap", MINUTE)
        self.in_blocks = values.get("spread") == "blocks"
        self.needs_seed = self.start != self.end or self.chance < 1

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
        start, end = unwrapped(values["daily"])
        times, gap = values["times"], values.get("min_gap", MINUTE) // MINUTE
        largest = most_that_fit(
            range(end - start + 1), times, gap, values.get("spread") == "blocks"
        )
        if largest < times:
            too_many = Message("schedule.times_do_not_fit", times=times, gap=gap, largest=largest)
            yield Objection("times", too_many)

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        start, end = map(clock, values["daily"])
        if start == end:
            hours = Message("words.at", times=start)
        elif values.get("times", 1) == 1:
            hours = Message("words.daily_draw", start=start, end=end)
        else:
            hours = Message("words.daily_draws", count=values["times"], start=start, end=end)
        return [spaced([hours, on_days(days)])]

    def ranges(self, day: int) -> Sequence[WallRange]:
        return (WallRange(self.start, self.end),)

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        if self.draws_per_day > 1:
            return _draw_several(self, day, seed)
        minute = minute_within(day_words(seed, date.fromordinal(day))[0], self.start, self.end)
        return (Moment(wall_minute(day, minute, self.zone), day_nominal(day, 0), day),)

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        if self.draws_per_day > 1:
            # A slot kept through an edit stands in for the draw of its number.
            later = self.after(moment.at, origin)
            while later and later.nominal <= moment.nominal:
                later = self.after(later.at, origin)
            return later
        return super().following(moment, origin)

    def may_follow(self, last: Moment, moment: Moment, last_draw: Moment | None = None) -> bool:
        too_close = moment.day == last.day and moment.at - last.at < self.min_gap
        return not too_close and super().may_follow(last, moment, last_draw)

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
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
        if self.draws_per_day > 1:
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
    drawn = draw_minutes(minutes, daily.draws_per_day, gap, daily.in_blocks, seed, label)
    return tuple(
        Moment(opens + offset * MINUTE, day_nominal(day, index), day)
        for index, offset in enumerate(drawn)
    )
