"""`/healthz`: whether ticks are still happening."""

from contextlib import suppress

import anyio
from starlette.responses import Response

from whenabouts.errors import StoreError
from whenabouts.rules.instants import SECOND
from whenabouts.scheduler import Scheduler
from whenabouts.web.faults import json_response

_MISSED_BEATS = 3
_LEAST_SILENCE = 3 * SECOND
_TIMEOUT = 3


def is_ticking(scheduler: Scheduler) -> bool:
    """By this process's own loop once it has been started, else by any process on the store."""
    if scheduler._running is None:
        return _any_process_ticks(scheduler)
    last = scheduler._running.coordinator.last_success
    if last is None or scheduler._running.is_over:
        return False
    silence = scheduler._context.handle.clock.monotonic() - last
    return silence <= max(_MISSED_BEATS * scheduler._settings.heartbeat, _LEAST_SILENCE)


def _any_process_ticks(scheduler: Scheduler) -> bool:
    """A lease is renewed by each tick, and is timed by the store's clock."""
    with suppress(StoreError), scheduler._context.handle.store.read() as transaction:
        return bool(transaction.processes.live())
    return False


class Health:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        # Its own threads, which stuck requests cannot use up.
        self._threads = anyio.CapacityLimiter(2)

    async def response(self) -> Response:
        healthy = False
        if self._scheduler._running is not None:
            healthy = is_ticking(self._scheduler)
        else:
            with anyio.move_on_after(_TIMEOUT):
                healthy = await anyio.to_thread.run_sync(
                    is_ticking, self._scheduler, abandon_on_cancel=True, limiter=self._threads
                )
        return json_response({"status": "ok" if healthy else "stopped"}, 200 if healthy else 503)
