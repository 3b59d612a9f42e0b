"""Progress reports from long loops. Only the command line sets a reporter."""

from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

from whenabouts.messages import Message

ITEMS_PER_REPORT = 500
"""A shorter loop is never reported."""

_Item = TypeVar("_Item")


class Reporter(Protocol):
    def advance(self, step: Message, done: int, total: int) -> None: ...

    def clear(self) -> None: ...


REPORTER: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def counted(items: Collection[_Item], step: Message) -> Iterable[_Item]:
    """The same items, with progress reported as they are taken."""
    return counted_of(items, len(items), step)


def counted_of(items: Iterable[_Item], total: int, step: Message) -> Iterable[_Item]:
    """For an iterator, which does not know its own length."""
    reporter = REPORTER.get()
    return items if reporter is None else _reporting(items, total, step, reporter)


def _reporting(
    items: Iterable[_Item], total: int, step: Message, reporter: Reporter
) -> Iterator[_Item]:
    try:
        for done, item in enumerate(items, 1):
            yield item
            if done % ITEMS_PER_REPORT == 0:
                reporter.advance(step, done, total)
    finally:
        reporter.clear()
