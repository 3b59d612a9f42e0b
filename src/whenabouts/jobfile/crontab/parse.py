"""One line of a crontab: split as cron splits it, and checked against the current user."""

import os
import pwd
import re
import shutil
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import escaped

_VARIABLE = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']++)\s*+=(.*)""")
# A leading dash keeps the job out of the system log.
_ENTRY = re.compile(r"(-?+)\s*+(@\S++|[0-9*~H]\S*+(?:\s++\S++){4})\s*+(.*)")
_FLAGS = re.compile(r"(?:-[nqs]+\s+)*+")
_COMMAND = re.compile(r"(?:[^\\%]++|\\.?)*+")
_SIXTH_FIELD = re.compile(r"[*?](?:/[0-9]+)?(?:\s|$)")
# Supercronic's seven fields start with seconds, so a weekday and a year follow the first five.
_WEEKDAY_AND_YEAR = re.compile(
    r"(?i)((?:[0-9*?,/#L-]|sun|mon|tue|wed|thu|fri|sat)++)\s++(\*|[0-9]{4}[0-9,/-]*+)\s++(.*)"
)
_SHELL_TOKEN = re.compile(r"""\\.|\$[({]|(?<!\S)#|[()}'"`]""")
_CLOSERS = {"$(": ")", "${": "}", "(": ")", '"': '"', "`": "`"}

_USER_NAME = re.compile(r"\w[\w.@-]{0,63}\$?")
_BUILT_INS = ("cd", "command", "echo", "exec", "export", "source", "test", "umask")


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
    kept_whole: bool = False
    """The command has a bare `%`, but could not run if it were cut there."""


def read_line(line: str, system: bool) -> Variable | CrontabEntry:
    """`line` is no comment, and does not begin with a space."""
    if found := _VARIABLE.fullmatch(line):
        return Variable(_unquoted(found[1]), _unquoted(found[2].strip()))
    if not (found := _ENTRY.fullmatch(line)):
        raise ScheduleError(Message("crontab.not_understood"))
    dash, schedule, rest = found.groups()
    if not schedule.startswith("@") and (more := _WEEKDAY_AND_YEAR.fullmatch(rest)):
        if more[2] != "*":
            raise ScheduleError(Message("crontab.six_fields"))
        schedule, rest = f"{schedule} {more[1]}", more[3]
    if _SIXTH_FIELD.match(rest):
        raise ScheduleError(Message("crontab.six_fields"))
    user = None
    if system and rest:
        user, *others = rest.split(maxsplit=1)
        if not others:
            raise ScheduleError(Message("crontab.user_crontab"))
        rest = others[0]
    flags = _matching_prefix(_FLAGS, rest)
    written = rest[len(flags) :]
    command, stdin = _split_at_percent(written)
    whole = written.rstrip(" \t").replace("\\%", "%")
    kept_whole = _is_unfinished(command) and not _is_unfinished(whole)
    if kept_whole:
        command, stdin = whole, ""
    if not command.strip():
        raise ScheduleError(Message("crontab.no_command"))
    letters = set(flags) & set("nqs")
    if dash:
        letters.add("q")
    return CrontabEntry(
        " ".join(schedule.split()), user, "".join(sorted(letters)), command, stdin, kept_whole
    )


def _matching_prefix(pattern: re.Pattern[str], text: str) -> str:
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
    command = _matching_prefix(_COMMAND, text)
    stdin = "%".join(part.replace("%", "\n") for part in text[len(command) + 1 :].split("\\%"))
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    trimmed = command.rstrip(" \t")
    return (command if trimmed.endswith("\\") else trimmed).replace("\\%", "%"), stdin


def _is_unfinished(command: str) -> bool:
    """Whether a shell would find a quote or a bracket left open."""
    awaited: list[str] = []
    position = 0
    while found := _SHELL_TOKEN.search(command, position):
        token, position = found[0], found.end()
        closer = awaited[-1] if awaited else None
        if token == closer:
            awaited.pop()
        elif closer == '"' and token in ("'", "(", "#"):
            continue
        elif token == "#":
            break
        elif token == "'":
            position = command.find("'", position) + 1
            if not position:
                return True
        elif token in _CLOSERS:
            awaited.append(_CLOSERS[token])
    return bool(awaited)


class Account(NamedTuple):
    name: str
    home: str


def current_account() -> Account:
    try:
        name = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # a container may run under a number that has no account
        name = os.environ.get("LOGNAME") or str(os.geteuid())
    return Account(name, os.path.abspath(os.path.expanduser("~")))


def is_system_path(path: str) -> bool:
    path = os.path.abspath(path)
    return path == "/etc/crontab" or os.path.dirname(path) == "/etc/cron.d"


def check_user(entry: CrontabEntry, account: Account, search_path: str) -> None:
    """Refuses another user's job, and a line of the other kind of crontab."""
    if entry.user is None:
        first, *rest = entry.command.split(maxsplit=1)
        is_user = first == account.name or _is_user(first)
        # `sync`, `mail` and `man` are both accounts and programs.
        if rest and is_user and not _is_program(first, search_path):
            raise ScheduleError(Message("crontab.system_crontab", user=escaped(first)))
    elif entry.user != account.name:
        user = entry.user
        if not _USER_NAME.fullmatch(user) or (
            not _is_user(user) and _is_program(user, search_path)
        ):
            raise ScheduleError(Message("crontab.user_crontab"))
        raise ScheduleError(Message("crontab.other_user", user=user, own=escaped(account.name)))


def _is_user(word: str) -> bool:
    try:
        return bool(word.isascii() and _USER_NAME.fullmatch(word) and pwd.getpwnam(word))
    except KeyError:
        return False


def _is_program(word: str, search_path: str) -> bool:
    return word in _BUILT_INS or shutil.which(word, path=search_path) is not None
