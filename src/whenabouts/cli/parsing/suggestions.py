"""What the Tab key offers for a value."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click

from whenabouts.cli.locate import find_file, find_store
from whenabouts.cli.output import terminal

Completer = Callable[[click.Context, click.Parameter, str], list[Any]]

TIMEOUT = 2.0
"""Seconds. A server that is down must not freeze the prompt."""


def one_of(choices: Iterable[str]) -> Completer:
    return lambda _context, _parameter, typed: [c for c in choices if c.startswith(typed)]


def files(_context: click.Context, _: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


def job_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    file, store = _text_value(context, "file"), _text_value(context, "store")
    names: list[str] = []

    def collect() -> None:
        # Either source may be missing or broken, and the other still helps.
        with suppress(Exception):
            names.extend(_names_in_file(file))
        with suppress(Exception):
            names.extend(_names_in_store(file, store, typed))

    thread = threading.Thread(target=collect, daemon=True)
    thread.start()
    thread.join(TIMEOUT)
    matching = {name for name in list(names) if name and name.startswith(typed)}
    return sorted(name for name in matching if terminal.escape(name) == name)


def _text_value(context: click.Context, flag: str) -> str | None:
    # Click may leave a marker of its own for a flag that was not given.
    value = context.params.get(flag)
    return value if isinstance(value, str) else None


def _names_in_file(file: str | None) -> list[str]:
    """The names alone: no job is examined, and no module of the user's is imported."""
    from whenabouts.jobfile.toml import parse_toml
    from whenabouts.textfiles import read_file_text

    path = find_file(file)
    document = parse_toml(read_file_text(path), str(path)) if path else {}
    tables = [table for key, table in document.items() if key.strip().lower() == "jobs"]
    return [name.strip() for table in tables if isinstance(table, dict) for name in table]


def _names_in_store(file: str | None, store: str | None, prefix: str) -> list[str]:
    from whenabouts.scheduler.facade import stored_names

    location = find_store(store, None if store else find_file(file))
    return stored_names(location, prefix)
