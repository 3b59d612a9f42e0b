"""`random`: a drawn gap after each run, kept to open hours."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import (
    SHORT_GRACE,
    Cadence,
    Moment,
    Objection,
    Origin,
    Proposal,
    Values,
    WallRange,
    WorkingDays,
    unwrapped,
)
from whenabouts.rules.durations import clamp_range, format_duration
from whenabouts.rules.instants import (
    DAY,
    END_OF_TIME,
    MINUTES_A_DAY,
    SECOND,
    day_of,
    micros,
    to_datetime,
    to_instant,
    wall_minute,
)
from whenabouts.rules.wording.phrases import (
    Words,
    clock,
    length,
    only_on,
)

_SEARCH_DAYS = 800


def gap_end(start: int, shortest: int, longest: int, unit: float) -> int:
    return start + shortest + _share((longest - shortest) // SECOND, unit) * SECOND


def sample_random_next(now: datetime, window: tuple[timedelta, timedelta], unit: float) -> datetime:
    """`now` plus a gap of real time from `window`, in the zone of `now`."""
    shortest, longest = map(micros, window)
    if not 0 <= shortest <= longest:
        raise ValueError(f"a window needs 0 <= min <= max, not {window[0]}..{window[1]}")
    at = gap_end(to_instant(now), shortest, longest, unit)
    return to_datetime(at, now.tzinfo or UTC)


def _share(count: int, unit: float) -> int:
    if not 0 <= unit < 1:
        raise ValueError(f"unit must be in [0, 1), not {unit}")
    return int(count * unit)


class RandomGap(Cadence):
    known_ahead = False
    needs_anchor = True

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.shortest: int = values["random"][0]
        self.longest: int = values["random"][1]
        self.hours = unwrapped(values["between"]) if "between" in values else None
        self.calendar = calendar

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterator[Objection]:
        shortest, longest = (timedelta(microseconds=end) for end in proposal.values["random"])
        clamped = [micros(end) for end in clamp_range((shortest, longest))]
        if clamped != proposal.values["random"]:
            proposal.values["random"] = clamped
            text = "..".join(map(format_duration, clamped))
            yield Objection("random", Message("option.clamped", range=text), is_warning=True)

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        shortest, longest = values["random"]
        if shortest == longest:
            words = only_on(Message("words.after_last", length=length(shortest)), days)
        else:
            gap = Message("words.random", shortest=length(shortest), longest=length(longest))
            words = only_on(gap, days)
        if "between" in values:
            start, end = map(clock, values["between"])
            words.append(Message("words.between", start=start, end=end))
        return words

    def after(self, instant: int, origin: Origin) -> Moment | None:
        return None

    def after_run(self, ended_at: int, unit: Callable[[], float]) -> Moment | None:
        return self._draw(ended_at, unit())

    def ranges(self, day: int) -> Sequence[WallRange]:
        return (WallRange(*self.hours),) if self.hours else ()

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
        in_range = drawn_from is not None and self.shortest <= kept.at - drawn_from <= self.longest
        return kept if in_range and self._open_parts(kept.at, kept.at) else fresh

    def would_redraw(self, before: Values) -> bool:
        return before.get("random") == [self.shortest, self.longest]

    def default_window_end(self, moment: Moment) -> int | None:
        return self.hours and wall_minute(moment.day, self.hours[1], self.zone) + SHORT_GRACE

    def _draw(self, start: int, unit: float) -> Moment | None:
        if start + self.longest + _SEARCH_DAYS * DAY > END_OF_TIME:
            return None
        if self.hours or self.calendar:
            earliest, latest = start + self.shortest, start + self.longest
            parts = self._open_parts(earliest, latest) or self._next_open_day(latest)
            second = _share(sum(len(seconds) for _, seconds in parts), unit)
            for day, seconds in parts:
                if second < len(seconds):
                    return Moment(seconds[second], seconds[second], day)
                second -= len(seconds)
        # With no open day in sight the slot is drawn all the same, to be skipped with its reason.
        at = gap_end(start, self.shortest, self.longest, unit)
        return Moment(at, at, day_of(at, self.zone))

    def _open_parts(self, earliest: int, latest: int) -> list[tuple[int, range]]:
        """The open seconds from `earliest` to `latest`, by day."""
        days = range(day_of(earliest, self.zone) - 1, day_of(latest, self.zone) + 1)
        parts = []
        for day, opens, closes in self._open_days(days):
            first = max(earliest, opens + (earliest - opens) % SECOND)
            if seconds := range(first, min(closes, latest) + 1, SECOND):
                parts.append((day, seconds))
        return parts

    def _next_open_day(self, instant: int) -> list[tuple[int, range]]:
        today = day_of(instant, self.zone)
        for day, opens, closes in self._open_days(range(today, today + _SEARCH_DAYS)):
            if instant < opens <= closes:
                return [(day, range(opens, closes + 1, SECOND))]
        return []

    def _open_days(self, days: range) -> Iterator[tuple[int, int, int]]:
        start, end = self.hours or (0, MINUTES_A_DAY)
        for day in days:
            if self.calendar is None or self.calendar(date.fromordinal(day)).is_working:
                closes = wall_minute(day, end, self.zone) - (self.hours is None)
                yield day, wall_minute(day, start, self.zone), closes
