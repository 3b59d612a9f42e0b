"""Checking the settings of a scheduler."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from whenabouts.engine.settings import Settings
from whenabouts.errors import ScheduleError
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.parse.actions import read_url
from whenabouts.options.parse.moments import length_of
from whenabouts.options.parse.values import read_queue, read_some_tags
from whenabouts.options.problems import about, read_named, refusal
from whenabouts.options.schedule import expanded_seed
from whenabouts.rules.instants import SECOND
from whenabouts.secrets import MASK

Length = str | timedelta


def _queues(names: str | Iterable[str]) -> tuple[str, ...]:
    queues = tuple(dict.fromkeys(map(read_queue, [names] if isinstance(names, str) else names)))
    if not queues:
        raise refusal("empty")
    return queues


_READERS: dict[str, Callable[[Any], Any]] = {
    "workers": OPTIONS["attempts"].kind.read,
    "queues": _queues,
    "tags": read_some_tags,
    "lease": length_of(SECOND),
    "shutdown_timeout": length_of(0),
}


def with_settings(settings: Settings, **given: object) -> Settings:
    """A value of None keeps the setting as it is."""
    changes = {
        name: read_named(name, value, _READERS[name])
        for name, value in given.items()
        if value is not None
    }
    return replace(settings, **changes)


def with_heartbeat(settings: Settings, url: object) -> Settings:
    try:
        return replace(settings, heartbeat_url=None if url is None else read_url(url))
    except ScheduleError as error:
        raise ScheduleError(error.reason, about("heartbeat", MASK, error.reason)) from None


def scheduler_defaults(timezone: object, seed: object) -> Defaults:
    defaults = Defaults()
    if timezone is not None:
        defaults.options = {
            "timezone": read_named("timezone", timezone, OPTIONS["timezone"].kind.read)
        }
    if seed is not None:
        try:
            defaults.secret = expanded_seed(OPTIONS["seed"].kind.read(seed))
        except ScheduleError as error:
            raise ScheduleError(error.reason, about("seed", MASK, error.reason)) from None
    return defaults


def default_store() -> str:
    return os.environ.get("WHENABOUTS_STORE", "").strip() or "whenabouts.db"
