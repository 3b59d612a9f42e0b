"""The check-in and check-out pair. A day is one slot, which carries its check-out."""

from collections.abc import Sequence
from datetime import date, timedelta, tzinfo

from whenabouts.rules.cadences.base import SHORT_GRACE, Moment, Origin, Values, WorkingDays
from whenabouts.rules.cadences.by_day import ByDay, day_nominal
from whenabouts.rules.draws import TimeRange, checkout_minute, day_words, draw_moments, minute_of
from whenabouts.rules.instants import clock_time, to_datetime, wall_minute


class Pair(ByDay):
    needs_seed = True

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.start, self.end = values["checkin"]
        self.checkin = TimeRange(*map(clock_time, values["checkin"]))
        self.checkout = TimeRange(*map(clock_time, values["checkout"]))
        self.session = timedelta(microseconds=values["session"])
        self.extra = timedelta(microseconds=values["extra"])

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        drawn = draw_moments(
            date.fromordinal(day), seed, self.checkin, self.session, self.extra, self.checkout
        )
        check_in = wall_minute(day, minute_of(drawn.check_in), self.zone)
        check_out = wall_minute(day, minute_of(drawn.check_out), self.zone)
        return (Moment(check_in, day_nominal(day, 0), day, check_out),)

    def adopt(self, kept: Moment, fresh: Moment, origin: Origin) -> Moment:
        check_in = minute_of(to_datetime(kept.at, self.zone).time())
        allowed = (
            kept.nominal <= fresh.nominal
            and self.start <= check_in <= self.end
            and self.has_draw(kept.day, origin.seed)
        )
        if not allowed:
            return fresh
        # The check-out is drawn again from the kept check-in, so the new session length holds.
        word = day_words(origin.seed, date.fromordinal(kept.day))[1]
        check_out = checkout_minute(check_in, word, self.session, self.extra, self.checkout)
        return Moment(kept.at, kept.nominal, kept.day, wall_minute(kept.day, check_out, self.zone))

    def default_window_end(self, moment: Moment) -> int | None:
        return moment.at + SHORT_GRACE
