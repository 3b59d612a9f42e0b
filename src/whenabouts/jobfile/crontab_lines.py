"""One line of a crontab, taken apart as cron does it."""

import re
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_VARIABLE = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']++)\s*+=(.*)""")
# A leading dash keeps the job out of the system log.
_ENTRY = re.compile(r"(-?+)\s*+(@\S++|[0-9*~H]\S*+(?:\s++\S++){4})\s*+(.*)")
_FLAGS = re.compile(r"(?:-[nqs]+\s+)*+")
_COMMAND = re.compile(r"(?:[^\\%]++|\\.?)*+")
_SIXTH_FIELD = re.compile(r"[*?](?:/[0-9]+)?(?:\s|$)")


class Variable(NamedTuple):
    name: str
    value: str


class CrontabEntry(NamedTuple):
    schedule: str
    user: str | None
    flags: str
    """The letters of `-n`, `-q` and `-s`. A leading dash counts as `q`."""
    command: str
    stdin: str


def read_line(line: str, system: bool) -> Variable | CrontabEntry:
    """`line` is no comment, and does not begin with a space."""
    if found := _VARIABLE.fullmatch(line):
        return Variable(_unquoted(found[1]), _unquoted(found[2].strip()))
    if not (found := _ENTRY.fullmatch(line)):
        raise ScheduleError(Message("crontab.not_understood"))
    dash, schedule, rest = found.groups()
    if _SIXTH_FIELD.match(rest):
        raise ScheduleError(Message("crontab.six_fields"))
    user = None
    if system and rest:
        user, *others = rest.split(maxsplit=1)
        if not others:
            raise ScheduleError(Message("crontab.user_crontab"))
        rest = others[0]
    flags = _start(_FLAGS, rest)
    command, stdin = _split_at_percent(rest[len(flags) :])
    if not command.strip():
        raise ScheduleError(Message("crontab.no_command"))
    letters = set(flags + "q" * len(dash)) & set("nqs")
    return CrontabEntry(" ".join(schedule.split()), user, "".join(sorted(letters)), command, stdin)


def _start(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return found[0] if found else ""


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    if len(text) < 2 or text[-1] != text[0]:
        raise ScheduleError(Message("crontab.open_quote"))
    return text[1:-1]


def _split_at_percent(text: str) -> tuple[str, str]:
    """In the command a backslash escapes a backslash; in the input it escapes only `%`."""
    command = _start(_COMMAND, text)
    stdin = "%".join(part.replace("%", "\n") for part in text[len(command) + 1 :].split("\\%"))
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    trimmed = command.rstrip(" \t")
    return (command if trimmed.endswith("\\") else trimmed).replace("\\%", "%"), stdin
