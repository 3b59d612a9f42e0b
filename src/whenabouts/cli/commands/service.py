"""`service`: a systemd unit for `run`, with each value escaped as its directive needs."""

import math
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from whenabouts.cli.commands.run import Address, run_flags
from whenabouts.cli.locate import HOST, find_file, load_app
from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import command, flag
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.postgres_urls import as_postgres_url
from whenabouts.rules.instants import SECOND
from whenabouts.scheduler import facade
from whenabouts.secrets import remove_password

SECRETS_FILE = "whenabouts.env"
# Copied into the unit, so that it finds the same files and zone. None of them holds a secret.
COPIED_VARIABLES = ("TZ", "WHENABOUTS_TIMEZONE", "WHENABOUTS_LANG", "XDG_STATE_HOME")
SEARCH_PATHS = ("PATH", "PYTHONPATH")
# These say how to reach the database and the network, and hold no secret either.
CONNECTION_VARIABLES = re.compile(
    r"PG(HOST|HOSTADDR|PORT|DATABASE|USER|SERVICE|OPTIONS|APPNAME|TZ|SSLMODE|GSSENCMODE"
    r"|CHANNELBINDING|CONNECT_TIMEOUT|TARGETSESSIONATTRS)"
)
FILE_VARIABLES = re.compile(
    r"PG(PASSFILE|SERVICEFILE|SYSCONFDIR|SSL(CERT|KEY|ROOTCERT|CRL|CRLDIR))"
    r"|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE"
)
PROXY_VARIABLES = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
FLUSH_SECONDS = 45
"""The sum of the longest waits at exit: for the last commit, reports, alerts and the log."""


@command(Message("setup.help_service"), more=Message("setup.help_service_more"))
@flag("--user", about=Message("setup.help_user"), is_flag=True)
@run_flags
def service(
    user: bool,
    until_idle: bool,
    show_output: bool,
    app: str | None,
    web: Address | None,
    log_format: str,
    file: str | None,
    store: str | None,
    **settings: Any,
) -> None:
    from whenabouts.jobfile.load import read_job_file
    from whenabouts.web.serving import require_extra

    if web:
        require_extra("uvicorn")
    path = find_file(file)
    host = HOST.get()
    scheduler = host.scheduler if host else None
    if app:
        with redirect_stdout(sys.stderr):
            scheduler = load_app(app)
            scheduler.close()  # Only its shutdown timeout is needed.
    timeout = facade.shutdown_timeout(scheduler, **settings)
    folder = os.path.dirname(os.path.abspath(path)) if path and not (app or host) else os.getcwd()
    connection, left_out = _connection_variables()
    variables, needs_password = _variables() | connection, False
    if store:
        store, needs_password = _printable_store(store)
    elif inherited := os.getenv("WHENABOUTS_STORE", "").strip():
        variables["WHENABOUTS_STORE"], needs_password = _printable_store(inherited)
    options = [
        ("--file", path and os.path.abspath(path)),
        ("--store", store),
        ("--app", app),
        ("--workers", settings["workers"]),
        *(("--queue", name) for name in settings["queues"] or ()),
        *(("--tag", tag) for tag in settings["tags"] or ()),
        ("--lease", settings["lease"]),
        ("--shutdown-timeout", settings["shutdown_timeout"]),
        ("--web", web),
        ("--log-format", log_format if log_format != "text" else None),
    ]
    # With -P, a file in the working folder cannot stand in for one of our modules.
    words = [sys.executable, "-P", "-m", "whenabouts", "run"]
    if host:
        words, variables = [*host.command, "run"], variables | host.variables
    if until_idle:
        words.append("--until-idle")
    if show_output:
        words.append("--show-output")
    for name, value in options:
        if value:
            words += [name, str(value)]
    secrets_file = os.path.join(folder, SECRETS_FILE)
    environment = _environment_lines(variables, secrets_file, needs_password)
    account = None if user else _account()
    terminal.write(_unit_lines(words, folder, environment, account, timeout, until_idle))
    # Only warnings, since the unit's own variables may supply what the file lacks here.
    if path and (problems := read_job_file(path).problems):
        terminal.warn(*problems, Message("setup.file_has_problems"))
    if needs_password:
        terminal.warn(Message("setup.password_left_out", path=secrets_file))
    if left_out:
        terminal.warn(Message("setup.variables_left_out", names=left_out, path=secrets_file))


def _variables() -> dict[str, str]:
    variables = {
        name: value for name in (*SEARCH_PATHS, *COPIED_VARIABLES) if (value := os.getenv(name))
    }
    for name in variables.keys() & SEARCH_PATHS:
        folders = map(os.path.abspath, filter(None, variables[name].split(os.pathsep)))
        variables[name] = os.pathsep.join(dict.fromkeys(folders))
    return variables


def _connection_variables() -> tuple[dict[str, str], list[str]]:
    """Those to copy into the unit, and the names of those that may hold a secret."""
    copied, left_out = {}, []
    for name, value in sorted(os.environ.items()):
        if not value:
            continue
        is_proxy = PROXY_VARIABLES.fullmatch(name)
        if FILE_VARIABLES.fullmatch(name):
            # To libpq, "system" means the system's certificates, not a file.
            copied[name] = value if value == "system" else os.path.abspath(value)
        elif CONNECTION_VARIABLES.fullmatch(name) or (is_proxy and "@" not in value):
            copied[name] = value
        elif is_proxy or name.startswith("PG"):
            left_out.append(name)
    return copied, left_out


def _printable_store(location: str) -> tuple[str, bool]:
    """The store, absolute and with no password, and whether it had one."""
    # This refuses a URL in which it is unclear where the password ends.
    if path := facade.sqlite_path(location):
        return path, False
    return remove_password(as_postgres_url(location))


def _account() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _environment_lines(variables: dict[str, str], secrets_file: str, required: bool) -> list[str]:
    # EnvironmentFile reads its path as a glob pattern. After "-", the file may be missing.
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", _unquoted(secrets_file))
    return [
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        f"# {Message('setup.unit_password' if required else 'setup.unit_secrets').render()}",
        f"EnvironmentFile={'' if required else '-'}{pattern}",
    ]


def _unit_lines(
    command: list[str],
    folder: str,
    environment: list[str],
    account: str | None,
    shutdown_timeout: int,
    until_idle: bool,
) -> list[str]:
    """With no `account`, it is a user unit."""
    stop_timeout = math.ceil(shutdown_timeout / SECOND + facade.KILL_DELAY) + FLUSH_SECONDS
    network = ["Wants=network-online.target", "After=network-online.target time-sync.target"]
    return [
        "[Unit]",
        f"Description={Message('setup.unit_description').render()}",
        *(network if account else []),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=exec",
        *([f"User={_unquoted(account)}"] if account else []),
        f"WorkingDirectory={_folder(folder)}",
        *environment,
        f"ExecStart={_command_line(command)}",
        f"Restart={'on-failure' if until_idle else 'always'}",
        "RestartSec=5",
        f"# {Message('setup.unit_stopping').render()}",
        "KillMode=mixed",
        f"TimeoutStopSec={stop_timeout}",
        f"# {Message('setup.unit_memory').render()}",
        "OOMPolicy=continue",
        "SyslogIdentifier=whenabouts",
        "",
        "[Install]",
        f"WantedBy={'multi-user' if account else 'default'}.target",
    ]


def _command_line(words: Sequence[str]) -> str:
    if re.search(r"""["'\\$]""", words[0]):
        # Systemd takes these in an argument, but not in the program's own path.
        words = ["/bin/sh", "-c", 'exec "$0" "$@"', *words]
    return " ".join(_quoted(word.replace("$", "$$")) for word in words)


def _folder(path: str) -> str:
    """At the end of a line a space would be dropped, and a backslash would join the next."""
    return _unquoted(path + "/" if path.endswith((" ", "\\")) else path)


def _quoted(text: str) -> str:
    text = _unquoted(text)
    if re.fullmatch(r"[\w%$/.,:=@+-]+", text, re.ASCII):
        return text
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _unquoted(text: str) -> str:
    if terminal.escape(text) != text:
        raise ScheduleError(Message("setup.unwritable", value=terminal.escape(text)))
    return text.replace("%", "%%")
