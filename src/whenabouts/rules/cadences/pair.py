"""The check-in and check-out pair. A day is one slot, which carries its check-out."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta, tzinfo

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind, window_from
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
)
from whenabouts.rules.cadences.by_day import ByDay
from whenabouts.rules.draws import (
    TimeRange,
    check_pair,
    checkout_minute,
    day_words,
    draw_moments,
    minute_of,
)
from whenabouts.rules.instants import DAY, MINUTE, clock_time, to_datetime, wall_minute
from whenabouts.rules.wording.phrases import Words, clock, length, on_days


class Pair(ByDay):
    kinds = (RunKind.CHECKIN, RunKind.CHECKOUT)
    slot_length = 2 * DAY
    needs_seed = True
    default_calendar = "weekdays"
    cap_words = "words.max_days"

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.start, self.end = values["checkin"]
        self.checkin = TimeRange(*map(clock_time, values["checkin"]))
        self.checkout = TimeRange(*map(clock_time, values["checkout"]))
        self.session = timedelta(microseconds=values["session"])
        self.extra = timedelta(microseconds=values["extra"])

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterator[Objection]:
        values = proposal.values
        checkin, checkout = (TimeRange(*map(clock_time, values[kind])) for kind in RunKind)
        try:
            check_pair(checkin, timedelta(microseconds=values["session"]), checkout)
        except ScheduleError as error:
            yield Objection(
                "checkout" if proposal.was_given("checkout") else "checkin", error.reason
            )
            return
        earliest = values["checkin"][0] + values["session"] // MINUTE
        latest = values["checkin"][1] + (values["session"] + values["extra"]) // MINUTE
        opens, closes = values["checkout"]
        if earliest > closes:
            yield Objection(
                "session", Message("option.always_cut", time=clock(closes)), is_warning=True
            )
        elif latest < opens:
            yield Objection(
                "session", Message("option.always_stretched", time=clock(opens)), is_warning=True
            )
        if isinstance(grace := proposal.policy.get("grace"), int):
            last_with_grace = checkin if proposal.was_given("checkout_grace") else checkout
            try:
                window_from(last_with_grace.end, timedelta(microseconds=grace))
            except ScheduleError as error:
                yield Objection("grace", error.reason)

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        session = length(values["session"])
        if values["extra"]:
            longest = length(values["session"] + values["extra"])
            session = Message("words.length_range", shortest=session, longest=longest)
        checkin, checkout = ("–".join(map(clock, values[kind])) for kind in RunKind)
        return [
            Message(
                "words.pair",
                checkin=checkin,
                checkout=checkout,
                session=session,
                days=on_days(days),
            )
        ]

    def ranges(self, day: int) -> Sequence[WallRange]:
        return (
            WallRange(self.start, self.end, RunKind.CHECKIN),
            WallRange(
                minute_of(self.checkout.start), minute_of(self.checkout.end), RunKind.CHECKOUT
            ),
        )

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        drawn = draw_moments(
            date.fromordinal(day), seed, self.checkin, self.session, self.extra, self.checkout
        )
        check_in = wall_minute(day, minute_of(drawn.check_in), self.zone)
        check_out = wall_minute(day, minute_of(drawn.check_out), self.zone)
        return (Moment(check_in, day_nominal(day, 0), day, check_out),)

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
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
