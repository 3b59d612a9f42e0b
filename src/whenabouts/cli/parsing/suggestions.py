"""What the Tab key offers for a value."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import click

from whenabouts.cli.locate import find_file, find_store
from whenabouts.cli.output import terminal

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Suggest = Callable[[click.Context, click.Parameter, str], list[Any]]

TIMEOUT = 2.0
"""Seconds. A server that is down must not freeze the prompt."""


def one_of(choices: Iterable[str]) -> Suggest:
    return lambda _context, _parameter, typed: [c for c in choices if c.startswith(typed)]


def files(_context: click.Context, _: click.Parameter, typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


def job_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    import threading

    # Click may leave a marker of its own for a flag that was not given.
    file, store = (
        value if isinstance(value := context.params.get(key), str) else None
        for key in ("file", "store")
    )
    names: list[str] = []

    def gather() -> None:
        # Either source may be missing or broken, and the other still helps.
        with suppress(Exception):
            names.extend(_declared(file))
        with suppress(Exception):
            names.extend(_stored(file, store, typed))

    gatherer = threading.Thread(target=gather, daemon=True)
    gatherer.start()
    gatherer.join(TIMEOUT)
    return sorted({n for n in list(names) if n and n.startswith(typed) and terminal.inert(n) == n})


def _declared(file: str | None) -> list[str]:
    """The names alone: no job is examined, and no module of the user's is imported."""
    from whenabouts.jobfile.toml import parse_toml
    from whenabouts.textfiles import read_file_text

    path = find_file(file)
    document = parse_toml(read_file_text(path), str(path)) if path else {}
    tables = [table for key, table in document.items() if key.strip().lower() == "jobs"]
    return [name.strip() for table in tables if isinstance(table, dict) for name in table]


def _stored(file: str | None, store: str | None, prefix: str) -> list[str]:
    from whenabouts.store.opening import store_at

    location = find_store(store, None if store else find_file(file))
    with closing(store_at(location, False, int)) as opened, opened.read() as transaction:
        return transaction.jobs.names_starting(prefix)
