"""Slots as an iCalendar file (RFC 5545).

The icalendar package is not used. It took 16 times as long (209 against 13 microseconds an event,
and an export may hold a million), and version 7.3 turns a backslash and N in a job's name into a
line break.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from uuid import UUID, uuid5

from whenabouts.cli.output import formats, terminal
from whenabouts.cli.preview_source import UpcomingSlot
from whenabouts.messages import Message, current_language
from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import to_instant
from whenabouts.rules.statuses import Outcome
from whenabouts.rules.timetable import Timetable
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.scheduler.facade import schedule_text

_MAX_LINE_BYTES = 75
# Changing this would double every event in a calendar that imports the file again.
_NAMESPACE = UUID("6f0c1d52-83b7-4e0a-9a41-c7d25be3f918")
_ESCAPES = str.maketrans({"\\": "\\\\", ";": "\\;", ",": "\\,"})


def calendar_lines(upcoming: Iterable[UpcomingSlot], now: datetime) -> Iterator[str]:
    @cache
    def describe(timetable: Timetable) -> str:
        return describe_values(timetable.values, current_language())

    yield from ("BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Whenabouts//preview//EN")
    for item in upcoming:
        for line in _event(item, describe(item.job.timetable), now):
            yield from _folded(line)
    yield "END:VCALENDAR"


def _event(item: UpcomingSlot, description: str, now: datetime) -> list[str]:
    slot = item.slot
    title, notes = slot.job or description, [description]
    status = "CONFIRMED" if slot.exact else "TENTATIVE"
    if slot.kind:
        title += f": {formats.word(slot.kind)}"
    if not slot.exact:
        title = f"~ {title}"
        notes.append(Message("picture.event_example").render())
    if slot.decision != Decision.RUN:
        status = "CANCELLED"
        notes.append(f"{formats.word(Outcome.SKIPPED)}: {slot.message or slot.decision}")
    elif slot.message:
        notes.append(slot.message)
    return [
        "BEGIN:VEVENT",
        f"UID:{_uid(item)}",
        f"DTSTAMP:{_utc(now)}",
        f"DTSTART:{_utc(slot.at)}",
        f"SUMMARY:{_text(title)}",
        f"DESCRIPTION:{_text(*notes)}",
        f"STATUS:{status}",
        "TRANSP:TRANSPARENT",
        "END:VEVENT",
    ]


def _uid(item: UpcomingSlot) -> UUID:
    """Independent of the drawn time, so that importing again replaces an example event."""
    job, day, slot = item
    timetable, at = job.timetable, to_instant(slot.at)
    if timetable.cadence.draws_per_day == 1:
        position = f"day {day}"
    else:
        moment = timetable.cadence.after(at - 1, job.origin)
        position = str(moment.nominal if moment and moment.at == at else at)
    owner = job.name or schedule_text(timetable.values)
    return uuid5(_NAMESPACE, f"{owner}\n{position}\n{slot.kind or ''}")


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _text(*lines: str) -> str:
    return "\\n".join(terminal.escape(line).translate(_ESCAPES) for line in lines)


def _folded(line: str) -> Iterator[str]:
    """Lines are measured in octets, and never cut inside a character."""
    while len(octets := line.encode()) > _MAX_LINE_BYTES:
        head = octets[:_MAX_LINE_BYTES].decode(errors="ignore")
        yield head
        line = " " + line[len(head) :]
    yield line
