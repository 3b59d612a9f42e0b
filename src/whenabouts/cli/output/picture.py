"""`preview` as a picture: a row a day, under a ruler of hours."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby, islice
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from whenabouts.cli.outlook import Outlook
from whenabouts.cli.output import formats, terminal
from whenabouts.messages import Message, current_language
from whenabouts.queries.days import LEFT_OUT, Day, days_of, draws_by_day, opening_day
from whenabouts.queries.preview import Subject, slots_of
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.cadences.by_day import ByDay
from whenabouts.rules.instants import END_OF_TIME, MINUTES_A_DAY, day_of, to_datetime
from whenabouts.rules.statuses import Status
from whenabouts.rules.wording import describe_values

# Each divides one or two hours, so that the ruler's hours fall exactly on a column.
_MINUTES_A_COLUMN = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 40, 60, 120)
_HOURS_A_LABEL = (1, 2, 3, 4, 6, 12)
_LABEL_ROOM = 3

UNICODE = {"tick": "·", "band": "░", "session": "─", "arrow": "→"}
UNICODE |= {"exact": "●", "example": "○", "several": "█", "skipped": "×"}
ASCII = {"tick": ".", "band": "-", "session": "_", "arrow": "->"}
ASCII |= {"exact": "*", "example": "o", "several": "#", "skipped": "x"}
STYLES = {"tick": "dim", "band": "blue", "session": "green", "skipped": "yellow"}
STYLES |= {"exact": "bright_green", "example": "bright_cyan", "several": "green"}


class Scale(NamedTuple):
    """Wall minutes from a row's midnight, so that a day with a clock change lines up too."""

    start: int
    end: int
    step: int
    zone: tzinfo

    @property
    def width(self) -> int:
        return -(-(self.end - self.start) // self.step) + 1

    def column(self, moment: datetime, day: date) -> int:
        return round((_minute(moment, day, self.zone) - self.start) / self.step)

    def hours(self) -> dict[int, int]:
        """The labelled hours, by column."""
        every = next(
            minutes
            for minutes in (hours * 60 for hours in _HOURS_A_LABEL)
            if minutes % self.step == 0 and minutes // self.step >= _LABEL_ROOM
        )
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


def scale_for(days: Sequence[Day], zone: tzinfo, room: int) -> Scale:
    """The finest scale that holds every band and slot in `room` columns."""
    minutes = [
        _minute(moment, day.date, zone)
        for day in days
        for moment in (
            *(end for band in day.bands for end in (band.opens, band.closes)),
            *(slot.at for slot in day.slots),
        )
    ] or [0, MINUTES_A_DAY]
    start = min(minutes) // 60 * 60
    end = max(-(-max(minutes) // 60) * 60, start + 60)
    scales = [Scale(start, end, step, zone) for step in _MINUTES_A_COLUMN]
    return next((scale for scale in scales if scale.width <= room), scales[-1])


def track(day: Day, scale: Scale) -> list[str | None]:
    """What each column shows, as a key of `UNICODE`."""
    parts: list[str | None] = [None] * scale.width
    for column in scale.hours():
        parts[column] = "tick"

    def fill(first: datetime, last: datetime, part: str) -> None:
        for column in range(scale.column(first, day.date), scale.column(last, day.date) + 1):
            parts[column] = part

    running = [slot for slot in day.slots if slot.decision == Decision.RUN]
    if [slot.kind for slot in running] == [RunKind.CHECKIN, RunKind.CHECKOUT]:
        fill(running[0].at, running[1].at, "session")
    for band in day.bands:
        if band.opens < band.closes:
            fill(band.opens, band.closes, "band")
    crowd = Counter(scale.column(slot.at, day.date) for slot in running)
    for slot in day.slots:
        column = scale.column(slot.at, day.date)
        parts[column] = "several" if crowd[column] > 1 else _mark(slot)
    return parts


def _mark(slot: Slot) -> str:
    if slot.decision != Decision.RUN:
        return "skipped"
    return "exact" if slot.exact else "example"


def _minute(moment: datetime, day: date, zone: tzinfo) -> int:
    local = moment.astimezone(zone)
    return (local.date() - day).days * MINUTES_A_DAY + local.hour * 60 + local.minute


MAX_MOMENTS = 100_000
MAX_CLOSED_DAYS = 14
NARROWEST, USUAL, WIDEST = 50, 80, 120
MARGIN = len("Mon 28 Dec  ")
GAP = "  "
# Drawn times are the point of the picture; a long list of regular ones is only noise.
MAX_DRAWN_LISTED, MAX_REGULAR_LISTED = 48, 6
PLAIN_PUNCTUATION = str.maketrans("–—‘’“”\xa0", "--''\"\" ")
KEY = {
    "band": Message("picture.key_band"),
    "exact": Message("picture.key_exact"),
    "example": Message("picture.key_example"),
    "several": Message("picture.key_several"),
    "skipped": Message("picture.key_skipped"),
}


def print_picture(
    outlook: Outlook, subject: Subject, length: int, count: int | None, skipped: bool
) -> None:
    job, timetable = subject.job, subject.job.timetable
    first = opening_day(timetable, outlook.after)
    last = min(first + length - 1, day_of(END_OF_TIME, timetable.zone))
    span = date.fromordinal(first), date.fromordinal(max(first, last))
    coming = days_of(subject, outlook.context, *span, outlook.after, skipped)
    days, closing = _gather(coming, count)
    if days and closing is None and not any(day.slots for day in days):
        # No run is ahead: either the job is over, or each of its slots falls on a closed day.
        if job.status != Status.PAUSED and any(
            slots_of(subject, outlook.after, outlook.context, True)
        ):
            days += islice(coming, min(length, MAX_CLOSED_DAYS) - 1 if count else None)
            closing = Message("picture.all_skipped")
        else:
            days = []
    terminal.warn(*dict.fromkeys(day.problem.render() for day in days if day.problem))
    canvas = Canvas(
        min(max(terminal.width() or USUAL, NARROWEST), WIDEST),
        UNICODE if _can_print("".join(UNICODE.values())) else ASCII,
        timetable.zone,
        MAX_DRAWN_LISTED if draws_by_day(timetable) else MAX_REGULAR_LISTED,
        to_datetime(outlook.after),
        isinstance(timetable.cadence, ByDay),
    )
    words = describe_values(timetable.values, current_language())
    terminal.write(canvas.prose(f"{job.name}: {words}" if job.name else words, "bold"))
    terminal.write(canvas.draw(days))
    if not days:
        closing = Message("cli.no_slots" if job.name else "cli.no_slots_in_schedule")
    if closing:
        terminal.write(canvas.prose(closing.render(), None))


def _gather(coming: Iterable[Day], count: int | None) -> tuple[list[Day], Message | None]:
    """The days worth a row, and what to say under them."""
    days: list[Day] = []
    moments = 0
    for day in coming:
        days.append(day)
        moments += len(day.slots)
        if count and moments >= count:
            days[-1] = day._replace(slots=day.slots[: len(day.slots) - (moments - count)])
            return days, None
        if day.upcoming is None:
            return days, Message("picture.ends") if moments else None
        if moments >= MAX_MOMENTS:
            return days, Message("picture.too_dense", number=moments)
    upcoming = None if moments else days[-1].upcoming
    return days, Message("picture.next", at=formats.clock(upcoming.local)) if upcoming else None


class Canvas:
    def __init__(
        self,
        width: int,
        signs: Mapping[str, str],
        zone: tzinfo,
        listed: int,
        after: datetime,
        draws_daily: bool,
    ) -> None:
        self.after, self.draws_daily = after, draws_daily
        self.width, self.signs, self.zone, self.listed = width, signs, zone, listed
        self.colour = terminal.has_colour()
        self.months = Message("picture.months").render().split()
        self.used: set[str | None] = set()

    def draw(self, days: Sequence[Day]) -> Iterator[str]:
        if not days:
            return
        room = self.width - MARGIN - len(GAP)
        longest = max(cell_len(self._times(day)) for day in days)
        scale = scale_for(
            days, self.zone, max(room - max(longest, len("~ 00:00:00")), room * 4 // 9)
        )
        for year, of_year in groupby(days, lambda day: day.date.year):
            yield ""
            yield self._paint(f"{year:<{MARGIN}}{scale.ruler()}", "bold")
            for day in of_year:
                yield from self._row(day, scale)
        key = [f"{self.signs[p]} {text.render()}" for p, text in KEY.items() if p in self.used]
        if any(len(day.slots) > self.listed for day in days):
            key.append(Message("picture.see_table").render())
        if key:
            yield ""
            yield from self.prose("   ".join(key), "dim")

    def prose(self, text: str, style: str | None) -> list[str]:
        return [self._paint(line, style) for line in self._wrap(text, self.width)]

    def _row(self, day: Day, scale: Scale) -> Iterator[str]:
        weekday, month = formats.weekday(day.date), self.months[day.date.month - 1]
        label = f"{weekday:<3} {day.date.day:>2} {month}".ljust(MARGIN)
        style: str | None
        if day.name and not day.slots:
            routine = day.closed == LEFT_OUT or day.name == Message("picture.weekend").render()
            start, indent = self._paint(label, "dim"), MARGIN
            text, style = day.name, "dim" if routine else "yellow"
        else:
            parts = track(day, scale)
            self.used.update(parts)
            start, indent = label + self._line(parts) + GAP, MARGIN + scale.width + len(GAP)
            text = GAP.join(filter(None, [self._times(day), day.name, self._remark(day, scale)]))
            style = "yellow" if day.name else None if day.slots else "dim"
        first, *rest = self._wrap(text, self.width - indent)
        yield (start + self._paint(first, style)).rstrip()
        hang = "  " if first.startswith("~ ") else ""
        for line in self._wrap(" ".join(rest), self.width - indent - len(hang)) if rest else ():
            yield " " * indent + hang + self._paint(line, style)

    def _line(self, parts: Sequence[str | None]) -> str:
        runs = ((part, len(list(run))) for part, run in groupby(parts))
        return "".join(
            self._paint(self.signs[part] * size, STYLES[part]) if part else " " * size
            for part, size in runs
        )

    def _times(self, day: Day) -> str:
        slots = [slot for slot in day.slots if slot.decision == Decision.RUN] or day.slots
        if not slots:
            return ""
        examples = not any(slot.exact for slot in slots)
        seconds = any(slot.local.second for slot in slots)

        def written(slot: Slot) -> str:
            return "~" * (not slot.exact and not examples) + _clock(slot.local, day.date, seconds)

        if len(slots) > self.listed:
            first, last = written(slots[0]), written(slots[-1])
            text = Message("picture.many", number=len(slots), first=first, last=last).render()
        elif len(slots) == 1 and slots[0].kind:
            text = f"{written(slots[0])} {formats.word(slots[0].kind)}"
        else:
            text = (f" {self.signs['arrow']} " if slots[0].kind else " ").join(map(written, slots))
        return "~ " * examples + text

    def _remark(self, day: Day, scale: Scale) -> str:
        if not day.slots and day.bands:
            # Only a daily draw is sure to have fallen in the part of the range that is over.
            over = day.bands[0].opens if self.draws_daily else day.bands[-1].closes
            if over <= self.after:
                return Message("picture.passed").render()
        return Message("picture.clocks_change").render() if scale.has_clock_change(day.date) else ""

    def _wrap(self, text: str, room: int) -> list[str]:
        text = terminal.inert(text)
        if self.signs is ASCII:
            # Escapes are written now, so that their width is counted.
            encoding = _encoding()
            text = text.translate(PLAIN_PUNCTUATION)
            text = text.encode(encoding, "backslashreplace").decode(encoding)
        lines = [""]
        for word in text.split(" "):
            joined = f"{lines[-1]} {word}" if lines[-1] else word
            if cell_len(joined) <= room:
                lines[-1] = joined
            elif word:
                lines[len(lines) - (not lines[-1]) :] = chop_cells(word, room)
        return [line.rstrip() for line in lines]

    def _paint(self, text: str, style: str | None) -> str:
        return terminal.paint(text, style) if self.colour else text


def _clock(local: datetime, day: date, seconds: bool) -> str:
    text = f"{local:%H:%M:%S}" if seconds else f"{local:%H:%M}"
    if local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset():
        text += f"({local.tzname()})"
    later = (local.date() - day).days
    return f"{text}{later:+}" if later else text


def _encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "ascii"


def _can_print(text: str) -> bool:
    try:
        text.encode(_encoding())
    except UnicodeEncodeError:
        return False
    return True
