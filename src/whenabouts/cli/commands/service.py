import os
import sys
from contextlib import closing, redirect_stdout
from typing import TYPE_CHECKING

from whenabouts.cli.commands.run import Address, run_flags
from whenabouts.cli.locate import find_file, load_app
from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import command, flag
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

if TYPE_CHECKING:
    from whenabouts.engine.settings import Settings

SECRETS_FILE = "whenabouts.env"
# What decides where things are found and what time it is. None of them holds a secret.
CARRIED = ("TZ", "WHENABOUTS_TIMEZONE", "WHENABOUTS_LANG", "XDG_STATE_HOME")
SEARCH_PATHS = ("PATH", "PYTHONPATH")


@command(Message("setup.help_service"), more=Message("setup.help_service_more"))
@flag("--user", about=Message("setup.help_user"), is_flag=True)
@run_flags
def service(
    user: bool,
    until_idle: bool,
    app: str | None,
    workers: int | None,
    queue: tuple[str, ...],
    lease: str | None,
    shutdown_timeout: str | None,
    web: Address | None,
    log_format: str,
    file: str | None,
    store: str | None,
) -> None:
    from whenabouts.cli.output.systemd import Unit, unit_lines
    from whenabouts.jobfile.load import read_job_file
    from whenabouts.scheduler.configuring import with_settings
    from whenabouts.web.extra import require_extra

    if web:
        require_extra("uvicorn")
    path = find_file(file)
    settings = with_settings(
        _starting_settings(app),
        workers=workers,
        queues=list(queue) or None,
        lease=lease,
        shutdown_timeout=shutdown_timeout,
    )
    folder = os.path.dirname(os.path.abspath(path)) if path and not app else os.getcwd()
    variables, needs_password = _variables(), False
    if store:
        store, needs_password = _printable_store(store)
    elif inherited := os.getenv("WHENABOUTS_STORE", "").strip():
        variables["WHENABOUTS_STORE"], needs_password = _printable_store(inherited)
    options = [
        ("--file", path and os.path.abspath(path)),
        ("--store", store),
        ("--app", app),
        ("--workers", workers),
        *(("--queue", name) for name in queue),
        ("--lease", lease),
        ("--shutdown-timeout", shutdown_timeout),
        ("--web", web),
        ("--log-format", log_format if log_format != "text" else None),
    ]
    # With -P, a file in the working folder cannot stand in for one of our modules.
    words = [sys.executable, "-P", "-m", "whenabouts", "run", *["--until-idle"] * until_idle]
    words += [word for name, value in options if value for word in (name, str(value))]
    unit = Unit(
        command=words,
        folder=folder,
        variables=variables,
        secrets_file=os.path.join(folder, SECRETS_FILE),
        needs_password=needs_password,
        account=None if user else _account(),
        shutdown_timeout=settings.shutdown_timeout,
        until_idle=until_idle,
    )
    terminal.write(unit_lines(unit))
    # Only warnings, since the unit's own variables may supply what the file lacks here.
    if path and (problems := read_job_file(path).problems):
        terminal.warn(*problems, Message("setup.file_has_problems"))
    if needs_password:
        terminal.warn(Message("setup.password_left_out", path=unit.secrets_file))


def _starting_settings(app: str | None) -> "Settings":
    """An application may have a shutdown timeout of its own."""
    from whenabouts.engine.settings import Settings

    if app is None:
        return Settings()
    with redirect_stdout(sys.stderr), closing(load_app(app)) as scheduler:
        return scheduler._settings


def _variables() -> dict[str, str]:
    variables = {name: value for name in (*SEARCH_PATHS, *CARRIED) if (value := os.getenv(name))}
    for name in variables.keys() & SEARCH_PATHS:
        folders = map(os.path.abspath, filter(None, variables[name].split(os.pathsep)))
        variables[name] = os.pathsep.join(dict.fromkeys(folders))
    return variables


def _printable_store(location: str) -> tuple[str, bool]:
    """The store, absolute and with no password, and whether it had one."""
    from urllib.parse import unquote

    from whenabouts.store.opening import store_at
    from whenabouts.store.sqlite.store import MemoryStore, SqliteStore

    # This refuses a URL in which the password's end is in doubt.
    store = store_at(location, False, int)
    if isinstance(store, SqliteStore | MemoryStore):
        return store.label, False
    scheme, _, rest = location.partition("://")
    login, at, rest = rest.rpartition("@")
    name, _, password = login.partition(":")
    place, _, query = rest.partition("?")
    kept = []
    for parameter in filter(None, query.split("&")):
        key = unquote(parameter.partition("=")[0]).strip()
        if key == "password":
            password = parameter
        elif key.endswith(("password", "_secret", "_key")):
            raise ScheduleError(Message("setup.secret_parameter", name=key))
        else:
            kept.append(parameter)
    return f"{scheme}://{name}{at}{place}{'?' * bool(kept)}{'&'.join(kept)}", bool(password)


def _account() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
