"""Running a blocking request against an async connection."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from whenabouts.store.postgres.drivers import AsyncSend, Result, Send, Statement, async_sender
from whenabouts.store.postgres.joined import RELEASE, SAVEPOINT, UNDO

_T = TypeVar("_T")
_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


async def run_bridged(request: Callable[[Send], _T], connection: object) -> _T:
    """Requests on one connection take turns, or one's rollback would undo another's work."""
    async with _turns.setdefault(id(connection), asyncio.Lock()):
        return await _run(request, async_sender(connection))


async def _run(request: Callable[[Send], _T], send: AsyncSend) -> _T:
    """The request runs on a thread, and the calling task sends its statements.

    So once that task is cancelled, nothing more reaches the connection.
    """
    loop = asyncio.get_running_loop()
    asked: asyncio.Queue[tuple[Statement, Future[Result]] | None] = asyncio.Queue()
    outcome: Future[_T] = Future()
    abandoned = threading.Event()
    answer: Future[Result] = Future()

    def ask(statement: Statement) -> Result:
        nonlocal answer
        answer = Future()
        if abandoned.is_set():
            raise asyncio.CancelledError
        loop.call_soon_threadsafe(asked.put_nowait, (statement, answer))
        return answer.result()

    def work() -> None:
        try:
            outcome.set_result(request(ask))
        except BaseException as error:
            outcome.set_exception(error)
        with suppress(RuntimeError):  # The loop may have closed after a cancellation.
            loop.call_soon_threadsafe(asked.put_nowait, None)

    # Not a pool's thread: requests that wait for a lock could fill the pool, and shut out the
    # transaction that holds the lock.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[work], name="whenabouts-using", daemon=True).start()
    in_savepoint = False
    try:
        while question := await asked.get():
            statement, reply = question
            in_savepoint = in_savepoint and statement is not RELEASE
            try:
                reply.set_result(await send(statement))
            except Exception as error:
                reply.set_exception(error)
            else:
                in_savepoint = in_savepoint or statement is SAVEPOINT
    except BaseException as error:
        abandoned.set()
        answer.cancel()
        if in_savepoint and isinstance(error, asyncio.CancelledError):
            # The application may catch a timeout and commit, which must not keep half a request.
            with suppress(Exception):
                for statement in UNDO:
                    await send(statement)
        raise
    return outcome.result()
