"""Slots as an iCalendar file (RFC 5545). Writing one is too little to need the `ics` extra."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from uuid import UUID, uuid5

from whenabouts.cli.outlook import Coming
from whenabouts.cli.output import formats, terminal
from whenabouts.messages import Message, current_language
from whenabouts.persistence.jobs import to_text
from whenabouts.rules.attempt import Decision
from whenabouts.rules.cadences.by_day import ByDay
from whenabouts.rules.instants import to_instant
from whenabouts.rules.timetable import Timetable
from whenabouts.rules.wording import describe_values

_LINE_OCTETS = 75
# Changing this would double every event in a calendar that imports the file again.
_NAMESPACE = UUID("6f0c1d52-83b7-4e0a-9a41-c7d25be3f918")
_ESCAPES = str.maketrans({"\\": "\\\\", ";": "\\;", ",": "\\,"})


def calendar_lines(coming: Iterable[Coming], now: datetime) -> Iterator[str]:
    @cache
    def in_words(timetable: Timetable) -> str:
        return describe_values(timetable.values, current_language())

    yield from ("BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Whenabouts//preview//EN")
    for item in coming:
        for line in _event(item, in_words(item.job.timetable), now):
            yield from _folded(line)
    yield "END:VCALENDAR"


def _event(coming: Coming, words: str, now: datetime) -> list[str]:
    slot = coming.slot
    title, notes = slot.job or words, [words]
    status = "CONFIRMED" if slot.exact else "TENTATIVE"
    if slot.kind:
        title += f": {formats.word(slot.kind)}"
    if not slot.exact:
        title = f"~ {title}"
        notes.append(Message("picture.event_example").render())
    if slot.decision != Decision.RUN:
        status = "CANCELLED"
        notes.append(f"{formats.word('skipped')}: {slot.message or slot.decision}")
    return [
        "BEGIN:VEVENT",
        f"UID:{_uid(coming)}",
        f"DTSTAMP:{_utc(now)}",
        f"DTSTART:{_utc(slot.at)}",
        f"SUMMARY:{_text(title)}",
        f"DESCRIPTION:{_text(*notes)}",
        f"STATUS:{status}",
        "TRANSP:TRANSPARENT",
        "END:VEVENT",
    ]


def _uid(coming: Coming) -> UUID:
    """Names the slot and not what was drawn, so that a real moment replaces its example."""
    job, day, slot = coming
    timetable, at = job.timetable, to_instant(slot.at)
    if isinstance(timetable.cadence, ByDay) and timetable.values.get("times", 1) == 1:
        place = f"day {day}"
    else:
        moment = timetable.cadence.after(at - 1, job.origin)
        place = str(moment.nominal if moment and moment.at == at else at)
    owner = job.name or to_text(dict(timetable.values))
    return uuid5(_NAMESPACE, f"{owner}\n{place}\n{slot.kind or ''}")


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _text(*lines: str) -> str:
    return "\\n".join(terminal.inert(line).translate(_ESCAPES) for line in lines)


def _folded(line: str) -> Iterator[str]:
    """Lines are measured in octets, and never cut inside a character."""
    while len(octets := line.encode()) > _LINE_OCTETS:
        head = octets[:_LINE_OCTETS].decode(errors="ignore")
        yield head
        line = " " + line[len(head) :]
    yield line
