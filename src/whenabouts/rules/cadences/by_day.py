"""What `daily` and the pair share: a draw for each date that `on_days` and `chance` leave."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import tzinfo

from whenabouts.rules.cadences.base import (
    EPOCH_DAY,
    Cadence,
    Moment,
    Origin,
    Values,
    WorkingDays,
    day_nominal,
)
from whenabouts.rules.days.chosen import ChosenDays
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.instants import DAY, END_OF_TIME, MINUTES_A_DAY, day_of, day_text

_LAST_DAY = EPOCH_DAY + END_OF_TIME // DAY
# A chance so small that a century has no draw ends the job, rather than searching on.
_SEARCH_DAYS = 36_525


class ByDay(Cadence):
    draws_per_day = 1
    can_backfill = True
    start: int
    end: int

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.chance: float = values.get("chance", 1)
        if "on_days" in values:
            self.days = ChosenDays(values, zone, calendar, self.draw, self.ranges)
            self.needs_anchor = self.days_differ_by_job = self.days.needs_anchor
            self.needs_seed |= self.days.is_drawn

    @abstractmethod
    def draw(self, day: int, seed: bytes) -> Sequence[Moment]: ...

    def has_draw(self, day: int, seed: bytes) -> bool:
        return self.chance >= 1 or seeded_unit(seed, f"chance:{day_text(day)}") < self.chance

    def after(self, instant: int, origin: Origin) -> Moment | None:
        today = day_of(instant, self.zone)
        return self._first_from(today - (self.end >= MINUTES_A_DAY), instant, origin)

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        return self._first_from(moment.day + 1, moment.at, origin)

    def may_follow(self, last: Moment, moment: Moment, last_draw: Moment | None = None) -> bool:
        if last.is_draw_of_day:
            return moment.nominal > last.nominal
        # Another cadence fired last. Its date may have draws, but none that was made before it.
        return moment.nominal > max(
            last_draw.nominal if last_draw else 0, day_nominal(last.day, -1)
        )

    def _first_from(self, first_day: int, instant: int, origin: Origin) -> Moment | None:
        days: Iterable[int] = range(first_day, min(first_day + _SEARCH_DAYS, _LAST_DAY))
        if self.days:
            days = self.days.each_from(first_day, origin)
        for day in days:
            if self.has_draw(day, origin.seed):
                for moment in self.draw(day, origin.seed):
                    if moment.at > instant:
                        return moment
        return None
