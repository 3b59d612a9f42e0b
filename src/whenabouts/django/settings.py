"""From Django's settings to the arguments of `Scheduler`."""

import inspect
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections

from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler


def given_arguments() -> dict[str, Any]:
    """`WHENABOUTS`, with the project's zone unless it names another."""
    given = getattr(settings, "WHENABOUTS", {})
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured(Message("django.not_a_dict", kind=type(given).__name__).render())
    known = list(inspect.signature(Scheduler).parameters)
    for key in given:
        if key not in known:
            problem = Message("django.unknown_setting", name=repr(key), known=known)
            raise ImproperlyConfigured(problem.render())
    chosen = {key: value for key, value in given.items() if value is not None}
    return {"timezone": settings.TIME_ZONE, **chosen}


def scheduler_arguments() -> dict[str, Any]:
    arguments = given_arguments()
    if "store" not in arguments:
        arguments["store"] = _default_store()
    return arguments


def _default_store() -> str:
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        return postgres_url(connection.settings_dict)
    if not getattr(settings, "BASE_DIR", None):
        raise ImproperlyConfigured(Message("django.no_base_dir").render())
    return os.path.join(getattr(settings, "BASE_DIR"), "whenabouts.db")  # noqa: B009


def postgres_url(database: Mapping[str, Any]) -> str:
    """The URL of an entry of `DATABASES`."""
    from psycopg.pq import Conninfo

    # OPTIONS mixes libpq's settings with Django's and psycopg's own, such as `pool`.
    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    values = {key: value for key, value in database["OPTIONS"].items() if key in known}
    names = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host"}
    for setting, key in {**names, "PORT": "port"}.items():
        if database[setting]:
            values[key] = database[setting]
    if role := database["OPTIONS"].get("assume_role"):
        role = role.replace("\\", "\\\\").replace(" ", "\\ ")
        values["options"] = f"{values.get('options', '')} -c role={role}".strip()
    given = {key: value for key, value in values.items() if value is not None}
    return f"postgresql://?{urlencode(given, quote_via=quote)}"
