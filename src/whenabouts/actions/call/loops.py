"""The event loops that coroutines run on, and noticing one that is blocked or has stopped."""

import asyncio
import threading
import time
from contextlib import suppress

from whenabouts import log
from whenabouts.actions.call.coroutines import TASK_PREFIX, CoroutineRun
from whenabouts.messages import Message

# A loop cannot report that it is stuck, so a thread checks this often, in seconds. The limits
# count checks, so that a pause of the whole process is not blamed on a loop.
POLL_INTERVAL = 0.25
# A host may stop its loop for a moment, between two calls of `run_until_complete`.
MAX_POLLS_WHILE_STOPPED = 8
_POLLS_UNTIL_AVOIDED = 2
_POLLS_UNTIL_REPORTED = 4


class PrivateLoop:
    """An event loop on a thread of its own, for a host that has none."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="whenabouts-loop", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self._stop)
        # A job that blocks the loop must not block the scheduler's exit too.
        self._thread.join(2)

    def _stop(self) -> None:
        self._closing = True
        self.loop.stop()

    def _run(self) -> None:
        asyncio.set_event_loop(self.loop)
        while not self._closing:
            # A task that one job left behind must not end the loop for the others.
            with suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()
        try:
            if tasks := asyncio.all_tasks(self.loop):
                for task in tasks:
                    task.cancel()
                self.loop.run_until_complete(asyncio.wait(tasks, timeout=1))
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        finally:
            self.loop.close()


class _LoopStatus:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.runs: set[CoroutineRun] = set()
        self.blocker: Message | None = None
        self._answered = True
        self._current: asyncio.Task[object] | None = None
        self._polls_blocked = 0
        self._polls_stopped = 0

    @property
    def is_blocked(self) -> bool:
        return not self._answered and self._polls_blocked >= _POLLS_UNTIL_AVOIDED

    @property
    def has_ended(self) -> bool:
        return self.loop.is_closed() or self._polls_stopped >= MAX_POLLS_WHILE_STOPPED

    def answer(self) -> None:
        self._answered = True

    def poll(self) -> None:
        is_running = self.loop.is_running()
        self._polls_stopped = 0 if is_running else self._polls_stopped + 1
        current = asyncio.current_task(self.loop)
        # A loop that is only busy answers late too, but moves from task to task.
        if is_running and not self._answered and current is self._current:
            self._polls_blocked += 1
        else:
            self._polls_blocked, self._current, self.blocker = 0, current, None
        if self._polls_blocked == _POLLS_UNTIL_REPORTED:
            self.blocker = Message("process.loop_blocked", job=_name_of(current))
            log.warn(self.blocker)
        if self._answered:
            self._answered = False
            with suppress(RuntimeError):  # The loop is closed.
                self.loop.call_soon_threadsafe(self.answer)


def _name_of(task: "asyncio.Task[object] | None") -> Message | str:
    """The job; or the function, for a task that a job or the host has made."""
    if task is None:
        return Message("process.callback")
    if task.get_name().startswith(TASK_PREFIX):
        return task.get_name().removeprefix(TASK_PREFIX)
    return f"{getattr(task.get_coro(), '__qualname__', task.get_name())}()"


class EventLoops:
    """Gives each coroutine a loop. One thread watches them all, while any has work."""

    def __init__(self) -> None:
        self._private: list[PrivateLoop] = []
        self._watched: dict[asyncio.AbstractEventLoop, _LoopStatus] = {}
        self._has_thread = False
        self._lock = threading.Lock()

    def submit(self, run: CoroutineRun, host: asyncio.AbstractEventLoop | None) -> None:
        with self._lock:
            loop = host if host is not None and not host.is_closed() else self._private_loop()
            if not self._has_thread:
                threading.Thread(target=self._watch, name="whenabouts-loops", daemon=True).start()
                self._has_thread = True
            if loop not in self._watched:
                self._watched[loop] = _LoopStatus(loop)
            status = self._watched[loop]
            status.runs.add(run)
        run.schedule(loop, on_progress=status.answer, on_leave=lambda: status.runs.discard(run))

    def blockers(self) -> list[Message]:
        return [blocker for status in self._watched.copy().values() if (blocker := status.blocker)]

    def close(self) -> None:
        with self._lock:
            loops, self._private = self._private, []
        for private in loops:
            private.close()

    def _private_loop(self) -> asyncio.AbstractEventLoop:
        # Jobs share one loop, and so its clients and locks, unless one of them blocks it.
        for private in self._private:
            status = self._watched.get(private.loop)
            if status is None or not status.is_blocked:
                return private.loop
        self._private.append(PrivateLoop())
        return self._private[-1].loop

    def _watch(self) -> None:
        while True:
            time.sleep(POLL_INTERVAL)
            with self._lock:
                self._watched = {
                    loop: status
                    for loop, status in self._watched.items()
                    if status.runs or status.is_blocked
                }
                if not self._watched:
                    self._has_thread = False
                    return
                statuses = list(self._watched.values())
            for status in statuses:
                self._check(status)

    def _check(self, status: _LoopStatus) -> None:
        status.poll()
        if status.has_ended:
            for run in status.runs.copy():
                run.give_up()
        elif status.is_blocked and any(status.loop is private.loop for private in self._private):
            # Without a descriptor or a thread for a new loop, the runs wait where they are.
            with suppress(OSError, RuntimeError):
                with self._lock:
                    waiting = [run for run in status.runs.copy() if not run.has_started]
                    if waiting:
                        self._private_loop()
                for run in waiting:
                    if run.withdraw():
                        self.submit(run, None)
