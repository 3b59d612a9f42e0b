"""Long loops say how far they are to whoever is watching, which is usually nobody."""

from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

from whenabouts.messages import Message

STRIDE = 500
"""Items between reports. A shorter loop is never reported."""

_Item = TypeVar("_Item")


class Watcher(Protocol):
    def advance(self, step: Message, done: int, total: int) -> None: ...

    def clear(self) -> None: ...


WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def counted(items: Collection[_Item], step: Message) -> Iterable[_Item]:
    return counted_of(items, len(items), step)


def counted_of(items: Iterable[_Item], total: int, step: Message) -> Iterable[_Item]:
    """For items that are made as they are asked for."""
    watcher = WATCHER.get()
    return items if watcher is None else _reporting(items, total, step, watcher)


def _reporting(
    items: Iterable[_Item], total: int, step: Message, watcher: Watcher
) -> Iterator[_Item]:
    try:
        for done, item in enumerate(items, 1):
            yield item
            if done % STRIDE == 0:
                watcher.advance(step, done, total)
    finally:
        watcher.clear()
