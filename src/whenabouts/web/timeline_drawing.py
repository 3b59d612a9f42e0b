"""Lanes as shapes. Across is in percent of real time, so a day of 23 hours is narrower."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.queries.timeline.parts import (
    DRAWN,
    EXAMPLE,
    MAX_COUNTED,
    Cell,
    Lane,
    Mark,
    Period,
    Stretch,
    sign_of,
)
from whenabouts.rules.instants import DAY, MINUTES_A_DAY, to_datetime
from whenabouts.web import formats

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_LONGEST_NOTE = 200
_LOWEST_BAR, _HIGHEST_BAR = 6, 18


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
    skips: list[Shape]
    cells: list[Shape]
    marks: list[Shape]

    @property
    def in_words(self) -> list[str]:
        shapes = [*self.closures, *self.bands, *self.skips, *self.cells, *self.marks]
        return [shape.tip for shape in sorted(shapes)]


def weekday_name(day: date) -> str:
    return Message(f"cli_words.{_WEEKDAYS[day.weekday()]}").render()


def date_name(day: date) -> str:
    return f"{day.day} {Message('picture.months').render().split()[day.month - 1]}"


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
            place = self._x(start), self._width(start, end), self._x((start + end) // 2)
            names = weekday_name(day), date_name(day)
            columns.append(Column(day, *place, *names, start <= self.now < end, change))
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
            self._stretches(map(self._signed, lane.skips)),
            [self._cell(cell) for cell in lane.cells],
            [self._mark(mark, lane) for mark in lane.marks],
        )

    def state_name(self, state: str) -> str:
        is_ahead = state in (DRAWN, EXAMPLE)
        return Message(f"timeline.state_{state}").render() if is_ahead else formats.word(state)

    def _signed(self, skips: Stretch) -> Stretch:
        sign = sign_of("skipped", skips.reason)
        return skips._replace(reason=sign, name=f"{self.state_name(sign)}: {skips.name}")

    def _stretches(self, stretches: Iterable[Stretch]) -> list[Shape]:
        return [
            Shape(
                start,
                self._x(start),
                self._width(start, end),
                reason,
                f"{self._between(start, end)} · {name}",
                name,
            )
            for start, end, reason, name in stretches
            if start < end and start < self.period.end and end > self.period.start
        ]

    def _cell(self, cell: Cell) -> Shape:
        start, end, state, number, is_whole = cell
        amount = Message(
            "timeline.exactly" if is_whole else "timeline.at_least",
            state=self.state_name(state),
            number=number,
        )
        rise = (_HIGHEST_BAR - _LOWEST_BAR) * min(number, MAX_COUNTED) // MAX_COUNTED
        return Shape(
            start,
            self._x(start),
            self._width(start, start + (end - start) * 3 // 4),
            state,
            f"{self._between(start, end)} · {amount.render()}",
            height=_LOWEST_BAR + rise,
            middle=self._x(start + (end - start) * 3 // 8),
        )

    def _mark(self, mark: Mark, lane: Lane) -> Shape:
        when = self._moment(mark.at)
        if lane.zone and lane.zone.key != self.period.zone.key:
            when += f" ({to_datetime(mark.at, lane.zone):%H:%M} {lane.zone.key})"
        parts = [
            when,
            mark.kind and Message(f"cli_words.{mark.kind}").render(),
            self.state_name(mark.state),
            Message("timeline.attempt", number=mark.attempt).render() if mark.attempt > 1 else "",
            mark.note and mark.note[:_LONGEST_NOTE],
        ]
        return Shape(mark.at, self._x(mark.at), "", mark.state, " · ".join(filter(None, parts)))

    def _moment(self, instant: int, with_date: bool = True) -> str:
        local = to_datetime(instant, self.period.zone)
        text = f"{local:%H:%M:%S}".removesuffix(":00")
        if local.replace(fold=1 - local.fold).utcoffset() != local.utcoffset():
            text += f" {local:%Z}"  # This wall time occurs twice.
        return f"{weekday_name(local)} {date_name(local)} {text}" if with_date else text

    def _between(self, start: int, end: int) -> str:
        first, last = (to_datetime(at, self.period.zone).date() for at in (start, end))
        return f"{self._moment(start)} \N{EN DASH} {self._moment(end, first != last)}"

    def _share(self, instant: int) -> float:
        start, end = self.period.start, self.period.end
        return 100 * (min(max(instant, start), end) - start) / (end - start)

    def _x(self, instant: int) -> str:
        return f"{self._share(instant):.3f}%"

    def _width(self, start: int, end: int) -> str:
        return f"{self._share(end) - self._share(start):.3f}%"
