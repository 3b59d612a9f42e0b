"""Turning the ways in which applications name a PostgreSQL database into a URL that libpq reads."""

import os
import re
from urllib.parse import quote

_SCHEME_WITH_DRIVER = re.compile(r"postgres(?:ql)?\+\w+://", re.IGNORECASE)
_ASYNCPG_SSL = re.compile(r"^ssl=(?=disable|allow|prefer|require|verify-)")
_ASYNCPG_CACHES = ("prepared_statement_cache_size=", "statement_cache_size=")
_SETTING = re.compile(
    r"\s*([a-z_]+)\s*=\s*(?:'((?:\\.|[^'\\])*+)'|(?!')((?:\\.|[^\s\\])*+))\s*", re.DOTALL
)
_NAMES_A_DATABASE = {"host", "hostaddr", "dbname", "service"}


def as_postgres_url(location: str, folder: str = "") -> str:
    """Any other location is returned as it is, and so is the name of a file in `folder`."""
    if scheme := _SCHEME_WITH_DRIVER.match(location):
        address, _, query = location[scheme.end() :].partition("?")
        parameters = [
            _ASYNCPG_SSL.sub("sslmode=", parameter)
            for parameter in query.split("&")
            if parameter and not parameter.startswith(_ASYNCPG_CACHES)
        ]
    else:
        settings = _libpq_settings(location)
        if _NAMES_A_DATABASE.isdisjoint(settings) or os.path.isfile(os.path.join(folder, location)):
            return location
        address = ""
        parameters = [
            f"{name}={quote(value, safe='', errors='surrogatepass')}"
            for name, value in settings.items()
        ]
    return f"postgresql://{address}{'?' if parameters else ''}{'&'.join(parameters)}"


def _libpq_settings(text: str) -> dict[str, str]:
    """Empty unless the whole text is settings. psycopg can read them too, but may be missing."""
    settings, position = {}, 0
    while match := _SETTING.match(text, position):
        name, quoted, bare = match.groups()
        settings[name] = re.sub(r"(?s)\\(.)", r"\1", quoted or bare or "")
        position = match.end()
    return settings if position == len(text) else {}
