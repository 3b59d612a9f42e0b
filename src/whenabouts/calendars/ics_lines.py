"""An ICS file's lines, unfolded, however an exporter or a person laid them out."""

import re

_SPLIT_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")
_FOLD = re.compile(r"\n[ \t]")
_INDENTED = re.compile(
    r"\n[ \t]++(?:(?:BEGIN|END):V[A-Z]++[ \t]*+$|STATUS:CANCELLED[ \t]*+$"
    r"|(?:DTSTART|DTEND|EXDATE|RDATE|RECURRENCE-ID)(?:;[^:\n]*+)?:[0-9]{8}"
    r"|RRULE:.*FREQ=|DURATION:PT?[0-9])",
    re.IGNORECASE | re.MULTILINE,
)
_INDENT = re.compile(r"\n[ \t]++(?=[A-Za-z-]{3,}+[;:])")
_RULE = re.compile(r"(?im)^RRULE:.*")


def with_whole_characters(data: bytes) -> bytes:
    """Exporters fold by bytes, so a fold may lie within a UTF-8 character."""
    return _SPLIT_CHARACTER.sub(b"", data)


def unfolded(text: str) -> str:
    # In ICS an indent continues the line above, which would swallow a line indented for looks.
    if _INDENTED.search(text):
        text = _INDENT.sub("\n", text)
    text = "\n".join(line.rstrip() for line in _FOLD.sub("", text).strip().split("\n"))
    return _RULE.sub(lambda rule: "".join(rule[0].split()), text)
