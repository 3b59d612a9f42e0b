"""Whose jobs a crontab holds, and whether it was read as the right kind."""

import os
import pwd
import re
import shutil
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.crontab_lines import CrontabEntry
from whenabouts.messages import Message
from whenabouts.options.problems import escaped

_USER_NAME = re.compile(r"\w[\w.@-]{0,63}\$?")
_BUILT_INS = ("cd", "command", "echo", "exec", "export", "source", "test", "umask")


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


def require_own(entry: CrontabEntry, account: Account, search_path: str) -> None:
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
