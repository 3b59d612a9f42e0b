"""A systemd unit as text, with each value escaped as its directive needs."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whenabouts.actions.runner import KILL_DELAY
from whenabouts.cli.output import terminal
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND

FLUSHING = 45
"""Seconds for the last commit, reports, alerts and the log, should each wait its longest."""


@dataclass(frozen=True)
class Unit:
    command: Sequence[str]
    folder: str
    variables: Mapping[str, str]
    secrets_file: str
    needs_password: bool
    account: str | None
    """None for a user unit."""
    shutdown_timeout: int
    until_idle: bool


def unit_lines(unit: Unit) -> list[str]:
    stop_timeout = math.ceil(unit.shutdown_timeout / SECOND + KILL_DELAY) + FLUSHING
    secrets = Message("setup.unit_password" if unit.needs_password else "setup.unit_secrets")
    # This one directive takes its path for a pattern.
    secrets_file = re.sub(r"[\\*?\[]", r"\\\g<0>", _bare(unit.secrets_file))
    network = ["Wants=network-online.target", "After=network-online.target time-sync.target"]
    return [
        "[Unit]",
        f"Description={Message('setup.unit_description').render()}",
        *(network if unit.account else []),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=exec",
        *([f"User={_bare(unit.account)}"] if unit.account else []),
        f"WorkingDirectory={_folder(unit.folder)}",
        *(f"Environment={_word(f'{name}={value}')}" for name, value in unit.variables.items()),
        f"# {secrets.render()}",
        f"EnvironmentFile={'' if unit.needs_password else '-'}{secrets_file}",
        f"ExecStart={_command_line(unit.command)}",
        f"Restart={'on-failure' if unit.until_idle else 'always'}",
        "RestartSec=5",
        f"# {Message('setup.unit_stopping').render()}",
        "KillMode=mixed",
        f"TimeoutStopSec={stop_timeout}",
        f"# {Message('setup.unit_memory').render()}",
        "OOMPolicy=continue",
        "SyslogIdentifier=whenabouts",
        "",
        "[Install]",
        f"WantedBy={'multi-user' if unit.account else 'default'}.target",
    ]


def _command_line(words: Sequence[str]) -> str:
    if re.search(r"""["'\\$]""", words[0]):
        # Systemd takes these in an argument, but not in the program's own path.
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_word(word.replace("$", "$$")) for word in words)


def _folder(path: str) -> str:
    """At the end of a line a space would be dropped, and a backslash would join the next."""
    return _bare(path) + "/" * path.endswith((" ", "\\"))


def _word(text: str) -> str:
    text = _bare(text)
    if re.fullmatch(r"[\w%$/.,:=@+-]+", text, re.ASCII):
        return text
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _bare(text: str) -> str:
    if terminal.inert(text) != text:
        raise ScheduleError(Message("setup.unwritable", value=terminal.inert(text)))
    return text.replace("%", "%%")
