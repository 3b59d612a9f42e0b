"""The timeline as SVG shapes. `x` is a percentage of real time, so a 23-hour day is narrower."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.instants import DAY, END_OF_TIME, MINUTES_A_DAY, to_datetime
from whenabouts.rules.statuses import FAILURES, Outcome, SkipReason
from whenabouts.scheduler.facade import (
    DRAWN,
    EXAMPLE,
    MAX_COUNTED,
    MISSED,
    Cell,
    Lane,
    Mark,
    Period,
    Stretch,
    sign_of,
)
from whenabouts.web.pages.formats import clock, date_name, weekday_name, word

_MAX_NOTE_LENGTH = 200
_MIN_BAR_HEIGHT, _MAX_BAR_HEIGHT = 6, 18


class Shape(NamedTuple):
    at: int
    x: str
    width: str
    style: str
    tip: str
    label: str = ""
    height: int = 0
    middle: str = ""


class Column(NamedTuple):
    date: date
    x: str
    width: str
    middle: str
    weekday: str
    label: str
    is_today: bool
    note: str


class Row(NamedTuple):
    lane: Lane
    closures: list[Shape]
    bands: list[Shape]
    sessions: list[Shape]
    waits: list[Shape]
    skips: list[Shape]
    cells: list[Shape]
    marks: list[Shape]

    @property
    def in_words(self) -> list[str]:
        shapes = [*self.closures, *self.bands, *self.waits, *self.skips, *self.cells, *self.marks]
        return [shape.tip for shape in sorted(shapes)]


def _is_trouble(mark: Mark) -> bool:
    """These are drawn last, so that no other mark covers them."""
    return mark.state in (*FAILURES, MISSED)


@dataclass
class Drawing:
    period: Period
    now: int

    @property
    def title(self) -> str:
        first = self.period.first
        last = first + timedelta(self.period.days - 1)
        if first == last:
            return f"{weekday_name(first)} {date_name(first)} {first.year}"
        if first.month == last.month:
            return f"{first.day}\N{EN DASH}{date_name(last)} {last.year}"
        year = f" {first.year}" if first.year != last.year else ""
        return f"{date_name(first)}{year} \N{EN DASH} {date_name(last)} {last.year}"

    @property
    def now_x(self) -> str | None:
        return self._x(self.now) if self.period.start <= self.now < self.period.end else None

    def columns(self) -> list[Column]:
        columns = []
        for number in range(self.period.days):
            day = self.period.first + timedelta(number)
            start, end = (self.period.at(n * MINUTES_A_DAY) for n in (number, number + 1))
            change = Message("picture.clocks_change").render() if end - start != DAY else ""
            column = Column(
                date=day,
                x=self._x(start),
                width=self._width(start, end),
                middle=self._x((start + end) // 2),
                weekday=weekday_name(day),
                label=date_name(day),
                is_today=start <= self.now < end,
                note=change,
            )
            columns.append(column)
        return columns

    def hours(self) -> list[tuple[str, str]]:
        """Where the hours are labelled. One that a clock change removes is left out."""
        step = 120 if self.period.days == 1 else 360
        hours = []
        for minute in range(0, self.period.days * MINUTES_A_DAY, step):
            at, hour = self.period.at(minute), minute // 60 % 24
            if hour and to_datetime(at, self.period.zone).hour == hour:
                hours.append((self._x(at), f"{hour:02}"))
        return hours

    def row(self, lane: Lane) -> Row:
        in_range = Message("timeline.range").render()
        return Row(
            lane,
            self._stretches(lane.closures),
            self._stretches(band._replace(name=in_range) for band in lane.bands),
            self._stretches(lane.sessions),
            self._stretches(lane.waits),
            self._stretches(map(self._labelled_skips, lane.skips)),
            [self._cell(cell) for cell in lane.cells],
            [self._mark(mark, lane) for mark in sorted(lane.marks, key=_is_trouble)],
        )

    def state_name(self, state: str) -> str:
        is_ahead = state in (DRAWN, EXAMPLE)
        return Message(f"timeline.state_{state}").render() if is_ahead else word(state)

    def _labelled_skips(self, skips: Stretch) -> Stretch:
        sign = sign_of(Outcome.SKIPPED, skips.reason)
        return skips._replace(reason=sign, name=f"{self.state_name(sign)}: {skips.name}")

    def _stretches(self, stretches: Iterable[Stretch]) -> list[Shape]:
        return [
            Shape(
                each.start,
                self._x(each.start),
                self._width(each.start, each.end),
                each.reason,
                self._tip(each),
                each.name,
            )
            for each in stretches
            if max(each.start, self.period.start) < min(each.end, self.period.end)
        ]

    def _tip(self, stretch: Stretch) -> str:
        if stretch.reason == SkipReason.PAUSED:
            if stretch.end == END_OF_TIME:
                return Message("timeline.paused_until_resumed").render()
            return Message("timeline.paused_until", until=self._moment(stretch.end)).render()
        if stretch.dates:
            days = (f"{weekday_name(d)} {date_name(d)} {d.year}" for d in sorted({*stretch.dates}))
            return " \N{EN DASH} ".join(days) + f" · {stretch.name}"
        return f"{self._between(stretch.start, stretch.end)} · {stretch.name}"

    def _cell(self, cell: Cell) -> Shape:
        start, end, state, number, is_whole = cell
        amount = Message(
            "timeline.exactly" if is_whole else "timeline.at_least",
            state=self.state_name(state),
            number=number,
        )
        rise = (_MAX_BAR_HEIGHT - _MIN_BAR_HEIGHT) * min(number, MAX_COUNTED) // MAX_COUNTED
        bar_length = (end - start) * 3 // 4  # The rest is the gap before the next bar.
        return Shape(
            start,
            self._x(start),
            self._width(start, start + bar_length),
            state,
            f"{self._between(start, end)} · {amount.render()}",
            height=_MIN_BAR_HEIGHT + rise,
            middle=self._x(start + bar_length // 2),
        )

    def _mark(self, mark: Mark, lane: Lane) -> Shape:
        when = self._moment(mark.at)
        if lane.zone and lane.zone.key != self.period.zone.key:
            when += f" ({to_datetime(mark.at, lane.zone):%H:%M} {lane.zone.key})"
        parts = [
            when,
            mark.kind and word(mark.kind),
            self.state_name(mark.state),
            Message("timeline.attempt", number=mark.attempt).render() if mark.attempt > 1 else "",
            mark.note and mark.note[:_MAX_NOTE_LENGTH],
        ]
        return Shape(mark.at, self._x(mark.at), "", mark.state, " · ".join(filter(None, parts)))

    def _moment(self, instant: int, with_date: bool = True) -> str:
        local = to_datetime(instant, self.period.zone)
        text = clock(local)
        if local.replace(fold=1 - local.fold).utcoffset() != local.utcoffset():
            text += f" {local:%Z}"  # This wall time occurs twice.
        return f"{weekday_name(local)} {date_name(local)} {text}" if with_date else text

    def _between(self, start: int, end: int) -> str:
        first, last = (to_datetime(at, self.period.zone).date() for at in (start, end))
        return f"{self._moment(start)} \N{EN DASH} {self._moment(end, first != last)}"

    def _percent(self, instant: int) -> float:
        start, end = self.period.start, self.period.end
        return 100 * (min(max(instant, start), end) - start) / (end - start)

    def _x(self, instant: int) -> str:
        return f"{self._percent(instant):.3f}%"

    def _width(self, start: int, end: int) -> str:
        return f"{self._percent(end) - self._percent(start):.3f}%"
