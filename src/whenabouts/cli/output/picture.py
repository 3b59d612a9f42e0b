"""`preview` as a picture: a row a day, under a ruler of hours."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from enum import Enum
from itertools import groupby, islice
from math import ceil
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from whenabouts.cli.output import formats, terminal
from whenabouts.cli.preview_source import PreviewSource
from whenabouts.messages import Message, current_language
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import END_OF_TIME, MINUTES_A_DAY, day_of, to_datetime
from whenabouts.rules.statuses import Status
from whenabouts.rules.timetable import Timetable
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.scheduler import facade
from whenabouts.scheduler.facade import Day, PreviewJob

MAX_MOMENTS = 100_000
MAX_CLOSED_DAYS = 14
MIN_WIDTH, DEFAULT_WIDTH, MAX_WIDTH = 50, 80, 120
MARGIN = len("Mon 28 Dec  ")
GAP = "  "
# Drawn times are the point of the picture; a long list of regular ones is only noise.
MAX_DRAWN_LISTED, MAX_REGULAR_LISTED = 48, 6
PLAIN_PUNCTUATION = str.maketrans("–—‘’“”\xa0", "--''\"\" ")
# Each divides one or two hours, so that the ruler's hours fall exactly on a column.
MINUTES_PER_COLUMN = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 40, 60, 120)
HOURS_PER_LABEL = (1, 2, 3, 4, 6, 12)
LABEL_WIDTH = 3


class Glyph(Enum):
    """What one column of a row shows: its Unicode sign, its ASCII sign and its style."""

    EMPTY = (" ", " ", None)
    HOUR = ("·", ".", "dim")
    RANGE = ("░", "-", "blue")
    CHECKED_IN = ("─", "_", "green")
    EXACT = ("●", "*", "bright_green")
    EXAMPLE = ("○", "o", "bright_cyan")
    SEVERAL = ("█", "#", "green")
    SKIPPED = ("×", "x", "yellow")

    def __init__(self, unicode: str, ascii: str, style: str | None) -> None:
        self.unicode, self.ascii, self.style = unicode, ascii, style


ARROW = "→"
LEGEND = {
    Glyph.RANGE: Message("picture.key_band"),
    Glyph.EXACT: Message("picture.key_exact"),
    Glyph.EXAMPLE: Message("picture.key_example"),
    Glyph.SEVERAL: Message("picture.key_several"),
    Glyph.SKIPPED: Message("picture.key_skipped"),
}


def print_picture(
    source: PreviewSource, previewed: PreviewJob, length: int, count: int | None, skipped: bool
) -> None:
    job, timetable = previewed.job, previewed.job.timetable
    first = facade.opening_day(timetable, source.after)
    last = min(first + length - 1, day_of(END_OF_TIME, timetable.zone))
    span = date.fromordinal(first), date.fromordinal(max(first, last))
    all_days = facade.days_of(previewed, source.context, *span, source.after, skipped)
    days, footer = _days_to_show(all_days, count)
    if days and footer is None and not any(day.slots for day in days):
        # No run is ahead: either the job is over, or each of its slots falls on a closed day.
        with_skipped = facade.slots_of(previewed, source.after, source.context, skipped=True)
        if job.status != Status.PAUSED and any(with_skipped):
            more = min(length, MAX_CLOSED_DAYS) - 1 if count else None
            days += islice(all_days, more)
            footer = Message("picture.all_skipped")
        else:
            days = []
    terminal.warn(*dict.fromkeys(day.problem.render() for day in days if day.problem))
    canvas = Canvas(timetable, to_datetime(source.after))
    words = describe_values(timetable.values, current_language())
    terminal.write(canvas.paragraph(f"{job.name}: {words}" if job.name else words, "bold"))
    terminal.write(canvas.draw(days))
    if not days:
        footer = Message("cli.no_slots" if job.name else "cli.no_slots_in_schedule")
    if footer:
        terminal.write(canvas.paragraph(footer.render(), None))


def _days_to_show(all_days: Iterable[Day], count: int | None) -> tuple[list[Day], Message | None]:
    """The days worth a row, and what to say under them."""
    days: list[Day] = []
    moments = 0
    for day in all_days:
        days.append(day)
        moments += len(day.slots)
        if count and moments >= count:
            excess = moments - count
            days[-1] = day._replace(slots=day.slots[: len(day.slots) - excess])
            return days, None
        if day.upcoming is None:
            return days, Message("picture.ends") if moments else None
        if moments >= MAX_MOMENTS:
            return days, Message("picture.too_dense", number=moments)
    if moments == 0 and (upcoming := days[-1].upcoming):
        return days, Message("picture.next", at=formats.timestamp(upcoming.local))
    return days, None


class Scale(NamedTuple):
    """Maps times to columns by wall-clock minutes, so a day with a clock change lines up."""

    start: int
    end: int
    step: int
    zone: tzinfo

    @property
    def width(self) -> int:
        return ceil((self.end - self.start) / self.step) + 1

    def column(self, moment: datetime, day: date) -> int:
        return round((_minute(moment, day, self.zone) - self.start) / self.step)

    def hours(self) -> dict[int, int]:
        """The labelled hours, by column."""
        for hours in HOURS_PER_LABEL:
            every = hours * 60
            if every % self.step == 0 and every // self.step >= LABEL_WIDTH:
                break
        marked = range(self.start, self.end + 1, every)
        return {(minute - self.start) // self.step: minute // 60 % 24 for minute in marked}

    def has_clock_change(self, day: date) -> bool:
        midnight = datetime.combine(day, time.min, self.zone)
        opens, closes = (midnight + timedelta(minutes=end) for end in (self.start, self.end))
        return opens.utcoffset() != closes.replace(fold=1).utcoffset()

    def ruler(self) -> str:
        line = ""
        for column, hour in self.hours().items():
            line = f"{line:<{column}}{hour:02}"
        return line


def _fitting_scale(days: Sequence[Day], zone: tzinfo, room: int) -> Scale:
    """The finest scale that holds every range and slot in `room` columns."""
    minutes: list[int] = []
    for day in days:
        moments = [slot.at for slot in day.slots]
        for band in day.bands:
            moments += [band.opens, band.closes]
        minutes += [_minute(moment, day.date, zone) for moment in moments]
    minutes = minutes or [0, MINUTES_A_DAY]
    start = min(minutes) // 60 * 60
    end = max(ceil(max(minutes) / 60) * 60, start + 60)
    scales = [Scale(start, end, step, zone) for step in MINUTES_PER_COLUMN]
    return next((scale for scale in scales if scale.width <= room), scales[-1])


def _marks(day: Day, scale: Scale) -> list[Glyph]:
    """A mark for each column. Later ones are drawn over earlier ones."""
    marks = [Glyph.EMPTY] * scale.width
    for column in scale.hours():
        marks[column] = Glyph.HOUR

    def fill(first: datetime, last: datetime, mark: Glyph) -> None:
        for column in range(scale.column(first, day.date), scale.column(last, day.date) + 1):
            marks[column] = mark

    running = [slot for slot in day.slots if slot.decision == Decision.RUN]
    if [slot.kind for slot in running] == [RunKind.CHECKIN, RunKind.CHECKOUT]:
        fill(running[0].at, running[1].at, Glyph.CHECKED_IN)
    for band in day.bands:
        if band.opens < band.closes:
            fill(band.opens, band.closes, Glyph.RANGE)
    runs_in_column = Counter(scale.column(slot.at, day.date) for slot in running)
    for slot in day.slots:
        column = scale.column(slot.at, day.date)
        marks[column] = Glyph.SEVERAL if runs_in_column[column] > 1 else _mark(slot)
    return marks


def _mark(slot: Slot) -> Glyph:
    if slot.decision != Decision.RUN:
        return Glyph.SKIPPED
    return Glyph.EXACT if slot.exact else Glyph.EXAMPLE


def _moved_from(day: Day) -> str | None:
    return next((slot.message for slot in day.slots if slot.decision == Decision.RUN), None)


def _minute(moment: datetime, day: date, zone: tzinfo) -> int:
    local = moment.astimezone(zone)
    return (local.date() - day).days * MINUTES_A_DAY + local.hour * 60 + local.minute


class Canvas:
    """Draws the rows of one job to suit the terminal's width, encoding and colours."""

    def __init__(self, timetable: Timetable, after: datetime) -> None:
        self.after, self.zone = after, timetable.zone
        self.draws_daily = timetable.cadence.draws_per_day > 0
        self.max_listed = MAX_DRAWN_LISTED if facade.draws_by_day(timetable) else MAX_REGULAR_LISTED
        self.width = min(max(terminal.width() or DEFAULT_WIDTH, MIN_WIDTH), MAX_WIDTH)
        signs = ARROW + "".join(mark.unicode for mark in Glyph)
        self.ascii_only = _encodable(signs) != signs
        self.months = Message("picture.months").render().split()
        self.used: set[Glyph] = set()

    def draw(self, days: Sequence[Day]) -> Iterator[str]:
        if not days:
            return
        room = self.width - MARGIN - len(GAP)
        times_width = max(len("~ 00:00:00"), *(cell_len(self._times(day)) for day in days))
        # However long the list of times is, nearly half of the room is kept for the marks.
        scale = _fitting_scale(days, self.zone, max(room - times_width, room * 4 // 9))
        for year, of_year in groupby(days, lambda day: day.date.year):
            yield ""
            yield terminal.styled(f"{year:<{MARGIN}}{scale.ruler()}", "bold")
            for day in of_year:
                yield from self._row(day, scale)
        legend = [
            f"{self._sign(mark)} {text.render()}"
            for mark, text in LEGEND.items()
            if mark in self.used
        ]
        if any(len(day.slots) > self.max_listed for day in days):
            legend.append(Message("picture.see_table").render())
        if legend:
            yield ""
            yield from self.paragraph("   ".join(legend), "dim")

    def paragraph(self, text: str, style: str | None) -> list[str]:
        return [terminal.styled(line, style) for line in self._wrap(text, self.width)]

    def _row(self, day: Day, scale: Scale) -> Iterator[str]:
        weekday, month = formats.weekday(day.date), self.months[day.date.month - 1]
        label = f"{weekday:<3} {day.date.day:>2} {month}".ljust(MARGIN)
        style = None
        if day.name and not day.slots:
            is_weekend = day.name == Message("picture.weekend").render()
            routine = is_weekend or day.closed == facade.LEFT_OUT
            start, indent = terminal.styled(label, "dim"), MARGIN
            text, style = day.name, "dim" if routine else "yellow"
        else:
            marks = _marks(day, scale)
            self.used.update(marks)
            start, indent = label + self._line(marks) + GAP, MARGIN + scale.width + len(GAP)
            notes = [day.name, _moved_from(day), self._remark(day, scale)]
            text = GAP.join(filter(None, [self._times(day), *notes]))
            if day.name:
                style = "yellow"
            elif not day.slots:
                style = "dim"
        first, *rest = self._wrap(text, self.width - indent)
        yield (start + terminal.styled(first, style)).rstrip()
        if rest:
            if first.startswith("~ "):
                indent += len("~ ")
            for line in self._wrap(" ".join(rest), self.width - indent):
                yield " " * indent + terminal.styled(line, style)

    def _line(self, marks: Sequence[Glyph]) -> str:
        return "".join(
            terminal.styled(self._sign(mark) * len(list(repeats)), mark.style)
            for mark, repeats in groupby(marks)
        )

    def _sign(self, mark: Glyph) -> str:
        return mark.ascii if self.ascii_only else mark.unicode

    def _times(self, day: Day) -> str:
        slots = [slot for slot in day.slots if slot.decision == Decision.RUN] or day.slots
        if not slots:
            return ""
        all_examples = not any(slot.exact for slot in slots)
        seconds = any(slot.local.second for slot in slots)

        def written(slot: Slot) -> str:
            text = _time_of_day(slot.local, day.date, seconds)
            return text if slot.exact or all_examples else f"~{text}"

        if len(slots) > self.max_listed:
            first, last = written(slots[0]), written(slots[-1])
            text = Message("picture.many", number=len(slots), first=first, last=last).render()
        elif len(slots) == 1 and slots[0].kind:
            text = f"{written(slots[0])} {formats.word(slots[0].kind)}"
        elif slots[0].kind:
            arrow = "->" if self.ascii_only else ARROW
            text = f" {arrow} ".join(map(written, slots))
        else:
            text = " ".join(map(written, slots))
        return f"~ {text}" if all_examples else text

    def _remark(self, day: Day, scale: Scale) -> str:
        if not day.slots and day.bands:
            # A daily draw with no slot left is over once its range has opened.
            # Any other schedule may still run until its last range closes.
            over = day.bands[0].opens if self.draws_daily else day.bands[-1].closes
            if over <= self.after:
                return Message("picture.passed").render()
        return Message("picture.clocks_change").render() if scale.has_clock_change(day.date) else ""

    def _wrap(self, text: str, room: int) -> list[str]:
        text = terminal.escape(text)
        if self.ascii_only:
            # Escapes are written now, so that their width is counted.
            text = _encodable(text.translate(PLAIN_PUNCTUATION))
        lines = [""]
        for word in text.split(" "):
            joined = f"{lines[-1]} {word}" if lines[-1] else word
            if cell_len(joined) <= room:
                lines[-1] = joined
            elif word:
                if not lines[-1]:
                    lines.pop()
                lines += chop_cells(word, room)
        return [line.rstrip() for line in lines]


def _time_of_day(local: datetime, day: date, seconds: bool) -> str:
    text = f"{local:%H:%M:%S}" if seconds else f"{local:%H:%M}"
    # When the clocks go back a time occurs twice, and the zone tells which one is meant.
    if local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset():
        text += f"({local.tzname()})"
    later = (local.date() - day).days
    return f"{text}{later:+}" if later else text


def _encodable(text: str) -> str:
    """With an escape for each character that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "ascii"
    return text.encode(encoding, "backslashreplace").decode(encoding)
