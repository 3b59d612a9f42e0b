"""Which part of an attempt's output is kept."""

import re

from whenabouts.messages import Message

FIRST_BYTES = 8 * 1024
LAST_BYTES = 56 * 1024
OUTPUT_LIMIT = FIRST_BYTES + LAST_BYTES

_LONGEST_CHARACTER = 4
# Matches the line in any language.
_DROPPED_LINE = re.compile(r"\n\[… \D*(\d+)\D*? …\]\n".encode())


class KeptOutput:
    """The start and the end of a text of any length. Sizes and positions count UTF-8 bytes."""

    def __init__(self) -> None:
        self.size = 0
        """Of all the text so far, including what was dropped."""
        self._first = bytearray()
        self._last = bytearray()

    @classmethod
    def read(cls, text: str) -> "KeptOutput":
        """The reverse of `text`."""
        kept, data = cls(), text.encode()
        start = FIRST_BYTES - _LONGEST_CHARACTER
        # A text within the limit is whole, even if the job printed such a line itself.
        if len(data) > OUTPUT_LIMIT and (line := _DROPPED_LINE.search(data, start)):
            kept._first += data[: line.start()]
            kept._last += data[line.end() :]
            kept.size = len(kept._first) + int(line[1]) + len(kept._last)
        else:
            kept.add(text)
        return kept

    def add(self, text: str) -> None:
        data, room = text.encode(), max(0, FIRST_BYTES - self.size)
        self._first += data[:room]
        self._last += data[room:]
        del self._last[:-LAST_BYTES]
        self.size += len(data)

    def text(self, start: int = 0) -> str:
        """From a position on, with a line in place of whatever was dropped after it."""
        if self.size <= OUTPUT_LIMIT:
            return (self._first + self._last)[start:].decode("utf-8", "ignore")
        # Decoding leaves out what remains of a character that a limit cut.
        first = self._first[start:].decode("utf-8", "ignore")
        last_starts_at = self.size - len(self._last)
        last = self._last[max(0, start - last_starts_at) :].decode("utf-8", "ignore")
        dropped = self.size - start - len(first.encode()) - len(last.encode())
        if dropped <= 0:
            return first + last
        return f"{first}\n[… {Message('output.dropped', bytes=str(dropped))} …]\n{last}"
