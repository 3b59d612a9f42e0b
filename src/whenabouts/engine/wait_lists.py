"""Moving due jobs that this process cannot run out of the way of those that it can.

Left in place, they would head every search for due jobs. A job on a wait list is found by each
process that can serve that list, and leaves the list when it is next saved.
"""

from collections.abc import Sequence

from whenabouts.actions.call.references import is_closure
from whenabouts.calendars.loading import is_loading
from whenabouts.clock import Clock
from whenabouts.engine.callables import CallableLoader
from whenabouts.rules.instants import SECOND
from whenabouts.store.base import Transaction
from whenabouts.store.rows import CLOSURES, GROUPS, PARENT_EVENTS, JobRow, WaitList

_CLOSURES_SOUGHT_EACH_TICK = 500


class WaitLists:
    def __init__(self, loader: CallableLoader, clock: Clock) -> None:
        self._loader = loader
        self._clock = clock
        self._seek_closures_at = 0
        self.awaits_calendar = False
        self.has_events = False
        """Whether some child had yet to receive an event of its parent, at the last look."""
        self.awaits_group = False
        self.served: list[WaitList] = []
        """The lists that held jobs at the last look, and that this process can serve."""

    def list_for(self, row: JobRow) -> str | None:
        """Where the job must wait for another process. None if this one may be able to run it."""
        if self._loader.is_met(row.need) or row.need in self._loader.loading:
            return None
        return CLOSURES if is_closure(row.need) else f"need:{row.need}"

    def refresh(self, transaction: Transaction, queues: Sequence[str]) -> None:
        self.awaits_calendar = False
        names = transaction.jobs.wait_lists(queues)
        self.has_events = PARENT_EVENTS in names
        self.awaits_group = GROUPS in names
        found = map(self._serving, names)
        self.served = [wait_list for wait_list in found if wait_list]

    def found_closures(self) -> None:
        """More may be waiting, so the next tick looks again."""
        self._seek_closures_at = 0

    def _serving(self, name: str) -> WaitList | None:
        kind, _, detail = name.partition(":")
        if kind == "need":
            return WaitList(name) if self._loader.is_met(detail) else None
        if kind == "calendar":
            # A process that has yet to load it finds that out from the first job, and starts to.
            self.awaits_calendar |= (loading := is_loading(detail))
            return None if loading else WaitList(name)
        if name != CLOSURES or self._clock.monotonic() < self._seek_closures_at:
            return None
        # Each closure belongs to one job, so this process looks for its own jobs by name.
        own = self._loader.closure_jobs()
        if len(own) > _CLOSURES_SOUGHT_EACH_TICK:
            self._seek_closures_at = self._clock.monotonic() + SECOND
        return WaitList(name, own) if own else None
