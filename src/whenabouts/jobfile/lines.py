"""The line of each key in a valid TOML text, which the parser does not keep."""

import re
from collections.abc import Iterator

from whenabouts.options.review import canonical_key

KeyPath = tuple[str, ...]

STRING_OR_COMMENT = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:[^"\\]++|\\.)*+"'
    r"|'[^']*+'"
    r"|#[^\n]*+"
)
_TOKEN = re.compile(STRING_OR_COMMENT + r"""|[\n\[\]{},=]|[^\s\[\]{},=."'#]++""", re.DOTALL)


class Lines:
    """Scans on first use, so a file with nothing to report never pays for it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines: dict[KeyPath, int] | None = None

    def find(self, path: KeyPath) -> int | None:
        """The line of this key, else of the nearest table that would hold it."""
        if self._lines is None:
            self._lines = {}
            for key, line in _keys(self._text):
                for length in range(1, len(key) + 1):
                    self._lines.setdefault(_comparable(key[:length]), line)
        path = _comparable(path)
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path)


def _comparable(path: KeyPath) -> KeyPath:
    """The second part is a job's or a calendar's name, whose spelling counts."""
    return tuple(part if index == 1 else canonical_key(part) for index, part in enumerate(path))


def _keys(text: str) -> Iterator[tuple[KeyPath, int]]:
    line = 1
    table: KeyPath = ()
    key: KeyPath = ()
    opened: list[tuple[str, KeyPath]] = []  # brackets within a value, each with the value's key
    parts: list[str] | None = []  # the key being read; None within a value
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            if not opened:
                parts = []
        elif token[0] == "#":
            continue
        elif parts is not None and token != "}":
            if token == "=":
                key = (*(opened[-1][1] if opened else table), *parts)
                yield key, line
                parts = None
            elif token == "]":
                table = tuple(parts)
                yield table, line
                parts = None
            elif token != "[":
                parts.append(_unquoted(token))
        elif token in ("[", "{"):
            opened.append((token, key))
            parts = [] if token == "{" else None
        elif token in ("]", "}") and opened:
            key, parts = opened.pop()[1], None
        elif token == "," and opened and opened[-1][0] == "{":
            parts = []
        line += token.count("\n")


def _unquoted(token: str) -> str:
    if token[0] == '"' and "\\" in token:
        import tomllib

        return str(tomllib.loads(f"key = {token}")["key"])
    return token[1:-1] if token[0] in "\"'" else token
