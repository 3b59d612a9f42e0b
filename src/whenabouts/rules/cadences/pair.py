"""The check-in and check-out pair. A day is one slot, which carries its check-out."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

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
    minute_of,
    minute_within,
)
from whenabouts.rules.instants import DAY, MINUTE, clock_time, to_datetime, wall_minute
from whenabouts.rules.week_tables import entries, entry_for, has_eve, is_eve, is_table, weekday_of
from whenabouts.rules.wording.phrases import Words, clock, length, on_days, only_on
from whenabouts.rules.wording.week_tables import table_words

ANY_SESSION = "any"
_BY_WEEKDAY = ("checkin", "checkout", "session")


class _Hours(NamedTuple):
    """What a pair's options say for one day."""

    checkin: WallRange
    checkout: WallRange
    checkout_times: TimeRange
    session: timedelta | None
    """None for `any`."""


def has_session_length(session: object) -> bool:
    return any(entry != ANY_SESSION for entry in entries(session))


class Pair(ByDay):
    kinds = (RunKind.CHECKIN, RunKind.CHECKOUT)
    slot_length = 2 * DAY
    needs_seed = True
    default_calendar = "weekdays"
    cap_words = "words.max_days"

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self._values = values
        self._eve_calendar = calendar if any(has_eve(values[key]) for key in _BY_WEEKDAY) else None
        self._every_day = None if _has_table(values) else _hours_on(values, 0, False)
        self.start = min(start for start, _ in entries(values["checkin"]))
        self.end = max(end for _, end in entries(values["checkin"]))
        self.extra = timedelta(microseconds=values.get("extra", 0))

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterator[Objection]:
        values = proposal.values
        if not has_session_length(values["session"]):
            if proposal.was_given("extra"):
                yield Objection("extra", Message("option.extra_with_any"))
            del values["extra"]
        days = [(0, False)]
        if _has_table(values):
            # The table says which days there are, so Monday to Friday is not assumed.
            values.setdefault("calendar", "every day")
            days = [(weekday, on_eve) for on_eve in (False, True) for weekday in range(7)]
        distinct = dict.fromkeys(_hours_on(values, *day) for day in days)
        yield from dict.fromkeys(
            objection for hours in distinct if hours for objection in _objections(hours, proposal)
        )

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        checkin, checkout = (table_words(values[kind], _range_words) for kind in RunKind)
        session = table_words(values["session"], lambda entry: _session_words(entry, values))
        ranges = {"checkin": checkin, "checkout": checkout}
        if is_table(values["checkin"]):
            words = only_on(Message("words.pair_tables", **ranges), days)
        elif is_table(values["checkout"]):
            words = [Message("words.pair_checkout_table", days=on_days(days), **ranges)]
        else:
            words = [Message("words.pair_ranges", days=on_days(days), **ranges)]
        if has_session_length(values["session"]):
            words.append(Message("words.session", session=session))
        return words

    def ranges(self, day: int) -> Sequence[WallRange]:
        hours = self._hours(day)
        return (hours.checkin, hours.checkout) if hours else ()

    def draw(self, day: int, seed: bytes) -> Sequence[Moment]:
        if not (hours := self._hours(day)):
            return ()
        first_word, second_word = day_words(seed, date.fromordinal(day))
        check_in = minute_within(first_word, hours.checkin.start, hours.checkin.end)
        check_out = self._checkout_at(day, hours, check_in, second_word)
        return (Moment(wall_minute(day, check_in, self.zone), day_nominal(day, 0), day, check_out),)

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
        if not (hours := self._hours(kept.day)):
            return fresh
        check_in = minute_of(to_datetime(kept.at, self.zone).time())
        allowed = (
            kept.nominal <= fresh.nominal
            and hours.checkin.start <= check_in <= hours.checkin.end
            and self.has_draw(kept.day, origin.seed)
        )
        if not allowed:
            return fresh
        # The check-out is drawn again from the kept check-in, so the new session length holds.
        word = day_words(origin.seed, date.fromordinal(kept.day))[1]
        check_out = self._checkout_at(kept.day, hours, check_in, word)
        return Moment(kept.at, kept.nominal, kept.day, check_out)

    def default_window_end(self, moment: Moment) -> int | None:
        return moment.at + SHORT_GRACE

    def _hours(self, day: int) -> _Hours | None:
        return self._every_day or _hours_on(
            self._values, weekday_of(day), is_eve(day, self._eve_calendar)
        )

    def _checkout_at(self, day: int, hours: _Hours, check_in: int, word: int) -> int:
        minute = checkout_minute(check_in, word, hours.session, self.extra, hours.checkout_times)
        return wall_minute(day, minute, self.zone)


def _has_table(values: Values) -> bool:
    return any(is_table(values[key]) for key in _BY_WEEKDAY)


def _hours_on(values: Values, weekday: int, on_eve: bool) -> _Hours | None:
    checkin, checkout, session = (entry_for(values[key], weekday, on_eve) for key in _BY_WEEKDAY)
    if not (checkin and checkout and session):
        return None
    return _hours_of(tuple(checkin), tuple(checkout), session)


@lru_cache(maxsize=4096)
def _hours_of(checkin: tuple[int, int], checkout: tuple[int, int], session: int | str) -> _Hours:
    return _Hours(
        WallRange(*checkin, RunKind.CHECKIN),
        WallRange(*checkout, RunKind.CHECKOUT),
        TimeRange(*map(clock_time, checkout)),
        None if isinstance(session, str) else timedelta(microseconds=session),
    )


def _objections(hours: _Hours, proposal: Proposal) -> Iterator[Objection]:
    checkin = TimeRange(clock_time(hours.checkin.start), clock_time(hours.checkin.end))
    checkout = hours.checkout_times
    try:
        check_pair(checkin, hours.session, checkout)
    except ScheduleError as error:
        yield Objection("checkout" if proposal.was_given("checkout") else "checkin", error.reason)
        return
    if hours.session is not None:
        session = hours.session // timedelta(minutes=1)
        earliest = hours.checkin.start + session
        latest = hours.checkin.end + session + proposal.values["extra"] // MINUTE
        opens, closes, _ = hours.checkout
        if earliest > closes:
            cut = Message("option.always_cut", time=clock(closes))
            yield Objection("session", cut, is_warning=True)
        elif latest < opens:
            stretched = Message("option.always_stretched", time=clock(opens))
            yield Objection("session", stretched, is_warning=True)
    if isinstance(grace := proposal.policy.get("grace"), int):
        last_with_grace = checkin if proposal.was_given("checkout_grace") else checkout
        try:
            window_from(last_with_grace.end, timedelta(microseconds=grace))
        except ScheduleError as error:
            yield Objection("grace", error.reason)


def _range_words(bounds: Sequence[int]) -> str:
    return "–".join(map(clock, bounds))


def _session_words(session: int | str, values: Values) -> Words:
    if isinstance(session, str):
        return Message("words.any_length")
    if not values["extra"]:
        return length(session)
    longest = length(session + values["extra"])
    return Message("words.length_range", shortest=length(session), longest=longest)
