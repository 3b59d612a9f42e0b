"""Cleaning up Django's database connections round each attempt, as Django does round a request."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import connections


def clean_connections(run: object) -> Any:
    """The context manager for an attempt on this thread, or on this event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _on_thread()
    return _on_loop()


def with_clean_connections(listener: Callable[..., Any]) -> Callable[..., Any]:
    if not inspect.iscoroutinefunction(listener):
        return _on_thread()(listener)

    @wraps(listener)
    async def listen(record: object) -> None:
        async with _on_loop():
            await listener(record)

    return listen


@contextmanager
def _on_thread() -> Iterator[None]:
    _close_old()
    try:
        yield
    finally:
        _close_old()


@asynccontextmanager
async def _on_loop() -> AsyncIterator[None]:
    """The attempt's queries get a thread of their own, whose connections end with it."""
    async with ThreadSensitiveContext():
        try:
            yield
        finally:
            await sync_to_async(connections.close_all)()


def _close_old() -> None:
    for connection in connections.all(initialized_only=True):
        # In a test, the job runs inside the test's transaction, which closing would end.
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
            connection.queries_log.clear()  # With DEBUG on, it holds every query.
