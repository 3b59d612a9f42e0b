"""Reading a PostgreSQL URL, so that no part of its password is ever shown."""

import os
import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.secrets import has_clear_password_end

_PORTS = re.compile(r"[0-9,]*")
_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "fallback_application_name": "whenabouts",
}


def connection_options(url: str) -> dict[str, Any]:
    rest, given = url.partition("://")[2], None
    if has_clear_password_end(url) and "\0" not in rest:
        # libpq's complaints quote the URL, so they are kept out of the exception's chain too.
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(f"postgresql://{rest}")
    if given is None or not _PORTS.fullmatch(str(given.get("port", ""))):
        raise ScheduleError(Message("store.bad_url"))
    options = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
    if "connect_timeout" not in given and os.environ.get("PGCONNECT_TIMEOUT"):
        del options["connect_timeout"]
    hosts = given.get("host") or given.get("hostaddr") or os.environ.get("PGHOST", "")
    if "," in str(hosts) and not os.environ.get("PGTARGETSESSIONATTRS"):
        options.setdefault("target_session_attrs", "read-write")
    return options


def with_host_first(options: dict[str, Any], host: str, port: int) -> dict[str, Any]:
    """The same options, with this one of their hosts moved to the front."""
    lists = {
        key: options[key].split(",") for key in ("host", "hostaddr", "port") if options.get(key)
    }
    hosts, ports = lists.get("host", []), lists.get("port", [])
    for index, name in enumerate(hosts):
        if name == host and (len(ports) < 2 or ports[index] in ("", str(port))):
            rotated = {key: ",".join(items[index:] + items[:index]) for key, items in lists.items()}
            return {**options, **rotated}
    return options


def label_of(options: dict[str, Any]) -> str:
    user = f"{options['user']}@" if options.get("user") else ""
    host = options.get("host", "")
    port = f":{options['port']}" if options.get("port") else ""
    if ":" in host:
        host = f"[{host}]"
    return f"postgresql://{user}{host.replace('/', '%2F')}{port}/{options.get('dbname', '')}"
