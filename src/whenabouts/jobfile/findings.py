"""What is wrong with a job file, each at its line."""

from collections.abc import Mapping
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.lines import KeyPath, Lines
from whenabouts.messages import Message
from whenabouts.options.problems import Problem, about, escaped
from whenabouts.options.review import canonical_key
from whenabouts.textfiles import located


class Findings:
    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._lines = Lines(text)
        self._problems: list[tuple[KeyPath, Message, Message]] = []
        self._warnings: list[tuple[KeyPath, Message, Message]] = []

    def refuse(self, path: KeyPath, cause: Message | ScheduleError, value: object = None) -> None:
        if isinstance(cause, Message):
            cause = ScheduleError(cause)
        text = about(escaped(".".join(path)), value, cause.context or cause.reason)
        self._problems.append((path, cause.reason, text))

    def warn(self, path: KeyPath, cause: Message) -> None:
        self._warnings.append((path, cause, about(escaped(".".join(path)), None, cause)))

    def add(self, table: KeyPath, problems: list[Problem], warnings: list[Problem]) -> None:
        for found, kept in ((problems, self._problems), (warnings, self._warnings)):
            for problem in found:
                path = (*table, *(problem.option.split(".") if problem.option else ()))
                kept.append((path, problem.reason, problem.message))

    def with_canonical_keys(self, path: KeyPath, table: Mapping[str, Any]) -> dict[str, Any]:
        """`Min-Gap` becomes `min_gap`; a key that two spellings give is a problem."""
        tidy: dict[str, Any] = {}
        for key, value in table.items():
            if (canonical := canonical_key(key)) not in tidy:
                tidy[canonical] = value
            elif not path and _are_apart(tidy[canonical], value):
                tidy[canonical] = tidy[canonical] | value  # `[jobs.a]` and `[Jobs.b]`
            else:
                self.refuse((*path, key), Message("file.key_twice", key=escaped(canonical)))
        return tidy

    def errors(self) -> list[ScheduleError]:
        return self._in_order(self._problems)

    def warnings(self) -> list[Message]:
        return [warning.context or warning.reason for warning in self._in_order(self._warnings)]

    def _in_order(self, found: list[tuple[KeyPath, Message, Message]]) -> list[ScheduleError]:
        placed = [(self._lines.find(path), reason, text) for path, reason, text in found]
        placed.sort(key=lambda entry: entry[0] or 0)
        return [
            ScheduleError(reason, located(self._name, line, text)) for line, reason, text in placed
        ]


def _are_apart(one: object, other: object) -> bool:
    return isinstance(one, dict) and isinstance(other, dict) and one.keys().isdisjoint(other)
