"""Preparing ICS text for the parser: unfolding its lines and finding its events."""

import re
from collections import Counter
from collections.abc import Iterator

_FOLD = re.compile(r"\n[ \t]")
_INDENTED = re.compile(
    r"\n[ \t]++(?:(?:BEGIN|END):V[A-Z]++[ \t]*+$|STATUS:CANCELLED[ \t]*+$"
    r"|(?:DTSTART|DTEND|EXDATE|RDATE|RECURRENCE-ID)(?:;[^:\n]*+)?:[0-9]{8}"
    r"|RRULE:.*FREQ=|DURATION:PT?[0-9])",
    re.IGNORECASE | re.MULTILINE,
)
_INDENT = re.compile(r"\n[ \t]++(?=[A-Za-z-]{3,}+[;:])")
_RULE = re.compile(r"(?im)^RRULE:.*")

_EMPTY_VALUE = re.compile(r"(?im)^(?:RRULE|EXRULE|RDATE|EXDATE|DTEND|DURATION)(?:;[^:\n]*+)?:\n")
_BOUNDARY = re.compile(r"(?im)^(BEGIN:VEVENT|END:VEVENT|END:VCALENDAR)$")
_UID = re.compile(r"\nUID[^:\n]*+:(.*)", re.IGNORECASE)
_START, _END = (
    re.compile(rf"\n{key}([^:\n]*+:[0-9]{{8}})T([01][0-9]|2[0-3])[0-9]{{4}}(Z?)\n")
    for key in ("DTSTART", "DTEND")
)
_EVENT_BEGIN, _EVENT_END = "\nBEGIN:VEVENT", "\nEND:VEVENT"
# No zone or clock change can stretch this many hours over a whole day.
_MAX_MEETING_HOURS = 18


def unfolded(text: str) -> str:
    # In ICS an indent continues the line above, which would swallow a line indented for looks.
    if _INDENTED.search(text):
        text = _INDENT.sub("\n", text)
    text = "\n".join(line.rstrip() for line in _FOLD.sub("", text).strip().split("\n"))
    return _RULE.sub(lambda rule: "".join(rule[0].split()), text)


def event_texts(text: str) -> Iterator[tuple[str, bool]]:
    """The lines within each event, and whether it has both its first and its last line."""
    pieces = _BOUNDARY.split(_EMPTY_VALUE.sub("", text))
    marks = ["", *(mark.upper() for mark in pieces[1::2]), ""]
    for before, body, after in zip(marks, pieces[::2], marks[1:], strict=False):
        begins, ends = before == "BEGIN:VEVENT", after == "END:VEVENT"
        if begins or (ends and body.strip()):
            yield body, begins and ends


def without_meetings(text: str) -> str:
    """Meetings are most of an export and slow to parse. `text` must be unfolded."""
    # An event that shares its UID may replace an all-day one.
    uids = Counter(_UID.findall(text))
    head, *events = text.split(_EVENT_BEGIN)
    kept = [head]
    for event in events:
        body, end, rest = event.partition(_EVENT_END)
        has_unique_uid = all(uids[uid] == 1 for uid in _UID.findall(body))
        if end and has_unique_uid and _is_meeting(f"{body}\n"):
            kept.append(rest)
        else:
            kept.append(_EVENT_BEGIN + event)
    return "".join(kept)


def _is_meeting(event: str) -> bool:
    start, end = _START.search(event), _END.search(event)
    if not (start and end) or "ALLDAYEVENT:TRUE" in event.upper():
        return False
    same_day_and_zone = (start[1], start[3]) == (end[1], end[3])
    return same_day_and_zone and 0 <= int(end[2]) - int(start[2]) < _MAX_MEETING_HOURS
