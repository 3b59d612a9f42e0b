"""A job file's problems and warnings, each with its line."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.toml import STRING_OR_COMMENT
from whenabouts.messages import Message
from whenabouts.options.problems import Problem, about, escaped
from whenabouts.options.validate import canonical_key
from whenabouts.textfiles import located

KeyPath = tuple[str, ...]
_Entry = tuple[KeyPath, Message, Message]  # the key, the cause and the full text
_TOKEN = re.compile(STRING_OR_COMMENT + r"""|[\n\[\]{},=]|[^\s\[\]{},=."'#]++""", re.DOTALL)


class Diagnostics:
    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._text = text
        self._problems: list[_Entry] = []
        self._warnings: list[_Entry] = []

    def refuse(self, path: KeyPath, cause: Message | ScheduleError, value: object = None) -> None:
        if isinstance(cause, Message):
            cause = ScheduleError(cause)
        text = about(escaped(".".join(path)), value, cause.context or cause.reason)
        self._problems.append((path, cause.reason, text))

    def warn(self, path: KeyPath, cause: Message) -> None:
        self._warnings.append((path, cause, about(escaped(".".join(path)), None, cause)))

    def add(self, table: KeyPath, problems: list[Problem], warnings: list[Problem]) -> None:
        """Takes over what a `Validator` found in one table."""
        for found, entries in ((problems, self._problems), (warnings, self._warnings)):
            for problem in found:
                keys = problem.option.split(".") if problem.option else []
                entries.append(((*table, *keys), problem.reason, problem.message))

    def with_canonical_keys(self, path: KeyPath, table: Mapping[str, Any]) -> dict[str, Any]:
        """`Min-Gap` becomes `min_gap`; a key that two spellings give is a problem."""
        result: dict[str, Any] = {}
        for key, value in table.items():
            if (canonical := canonical_key(key)) not in result:
                result[canonical] = value
            elif not path and _are_disjoint_tables(result[canonical], value):
                result[canonical] = result[canonical] | value  # `[jobs.a]` and `[Jobs.b]`
            else:
                self.refuse((*path, key), Message("file.key_twice", key=escaped(canonical)))
        return result

    def errors(self) -> list[ScheduleError]:
        return self._in_order(self._problems)

    def warnings(self) -> list[Message]:
        return [warning.context or warning.reason for warning in self._in_order(self._warnings)]

    def _in_order(self, found: list[_Entry]) -> list[ScheduleError]:
        placed = [(self._line_of(path), reason, text) for path, reason, text in found]
        placed.sort(key=lambda entry: entry[0] or 0)
        return [
            ScheduleError(reason, located(self._name, line, text)) for line, reason, text in placed
        ]

    def _line_of(self, path: KeyPath) -> int | None:
        """The line of this key, else of the nearest table that would hold it."""
        path = _comparable(path)
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path)

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        """tomllib keeps no lines, so the text is scanned again when there is a problem."""
        lines: dict[KeyPath, int] = {}
        for key, line in _keys(self._text):
            for length in range(1, len(key) + 1):
                lines.setdefault(_comparable(key[:length]), line)
        return lines


def _are_disjoint_tables(one: object, other: object) -> bool:
    return isinstance(one, dict) and isinstance(other, dict) and one.keys().isdisjoint(other)


def _comparable(path: KeyPath) -> KeyPath:
    """The second part is a job's or a calendar's name, whose spelling counts."""
    has_name = bool(path) and canonical_key(path[0]) != "defaults"
    return tuple(
        part if has_name and index == 1 else canonical_key(part) for index, part in enumerate(path)
    )


def _keys(text: str) -> Iterator[tuple[KeyPath, int]]:
    """Each key and table header of a valid TOML text, with its line."""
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
