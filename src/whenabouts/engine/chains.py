"""The tick's part in chains: passing parents' events to their children."""

from collections.abc import Sequence
from functools import partial

from whenabouts.engine.faults import log_fault
from whenabouts.engine.tasks import Task
from whenabouts.persistence.chains import parent_entries, read_event
from whenabouts.persistence.history import entry_record
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.instants import SECOND
from whenabouts.rules.job.chains import receive
from whenabouts.store.rows import JobRow
from whenabouts.store.tables.chains import Seen

CHILDREN_A_TICK = 64
_EVENTS_A_CHILD = 16
_FIRST_PAUSE, _LONGEST_PAUSE = SECOND // 500, SECOND // 2


class Deliveries:
    """Knows whether events wait, so that a tick with none sends no statement for them."""

    def __init__(self) -> None:
        self.due_at: int | None = None
        self._pause = 0

    def note_waiting(self, any_wait: bool, now: int) -> None:
        if not any_wait:
            self.due_at, self._pause = None, 0
        elif self.due_at is None or self.due_at > now + self._pause:
            self.due_at = now

    def deliver(self, work: UnitOfWork) -> bool:
        """Serve a bounded number of children. True if anything was done."""
        if self.due_at is None and not work.has_told_children:
            return False
        work.has_told_children = False
        chains = work.transaction.chains
        ids = chains.lock_children_behind(CHILDREN_A_TICK)
        seen = _deliver_to(work, work.transaction.jobs.with_ids(ids)) if ids else []
        chains.save_seen(seen)
        work.flush()
        worked = chains.delete_received() > 0 or bool(seen)
        # If nothing could be done, the children that are left are locked by others.
        self._pause = 0 if worked else min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        self.due_at = work.context.now + self._pause
        return worked


def _deliver_to(work: UnitOfWork, rows: Sequence[JobRow]) -> list[Seen]:
    places = [(row.parent or "", row.parent_seen or 0) for row in rows]
    found = work.transaction.chains.events_after(list(set(places)), _EVENTS_A_CHILD)
    events = {(each.parent, each.number): each.event for each in found}
    seen = []
    for row, (parent, last) in zip(rows, places, strict=True):
        numbers = [n for n in range(last + 1, last + 1 + _EVENTS_A_CHILD) if (parent, n) in events]
        try:
            _receive(work, row, [events[parent, number] for number in numbers])
        except Exception as error:
            log_fault(row.name, error)
            work.discard(row.name)
        else:
            seen.append(Seen(row.id, max(numbers, default=last)))
    return seen


def _receive(work: UnitOfWork, row: JobRow, texts: Sequence[str]) -> None:
    try:
        loaded, events = work.load(row), [read_event(text) for text in texts]
    except CORRUPT_ROW_ERRORS as error:
        work.quarantine(row, error)
        return
    for event in events:
        receive(loaded.job, event, work.context)
    work.save(loaded)


def attach_previous(work: UnitOfWork, tasks: Sequence[Task]) -> None:
    """Give the attempts of children their parents' records."""
    if upstreams := {task.upstream for task in tasks if task.upstream}:
        entries = parent_entries(work.transaction, upstreams)
        for task in tasks:
            if task.upstream and (entry := entries.get(task.upstream)):
                task.attempt.previous = partial(entry_record, entry)
