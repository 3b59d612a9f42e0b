"""Recording the skips of jobs that are paused, absent or waiting for their group.

No run depends on these records being punctual, so they are kept out of the tick. The same holds
for removing completed jobs, whose `skips_at` is the end of their `remove_after`.
"""

from collections.abc import Callable

from whenabouts.engine.faults import load_readable, try_later
from whenabouts.engine.settings import Settings
from whenabouts.operations.control import remove_row
from whenabouts.persistence.jobs import LoadedJob
from whenabouts.persistence.unit_of_work import Event, StoreHandle, UnitOfWork
from whenabouts.rules.job.attempts import advance, startable
from whenabouts.rules.job.grouping import begin_waiting
from whenabouts.rules.job.removal import erases_history, removal_at
from whenabouts.store.rows import GROUPS

_BATCH = 100


def record_skips(
    handle: StoreHandle, settings: Settings, report: Callable[[list[Event]], None]
) -> int | None:
    """Record one batch, if any are due. Returns when more are."""
    with handle.store.read() as transaction:
        due_at = transaction.jobs.next_skip(settings.queues, settings.tags)
    if due_at is None or due_at > handle.clock.now():
        return due_at
    with handle.store.write() as transaction:
        handle.check_clock(transaction)
        work = handle.unit_of_work(transaction, settings.max_at_once)
        for queue in settings.queues:
            rows = transaction.jobs.lock_skipping(queue, work.context.now, _BATCH, settings.tags)
            for loaded in load_readable(work, rows):
                try:
                    if removal_at(loaded.job, work.context.now) is not None:
                        remove_row(work, loaded.row, erases_history(loaded.job.policy))
                        continue
                    _advance(work, loaded)
                except Exception as error:
                    try_later(work, loaded.row, error)
        work.flush()
        due_at = transaction.jobs.next_skip(settings.queues, settings.tags)
    report(work.events)
    return due_at


def _advance(work: UnitOfWork, loaded: LoadedJob) -> None:
    job, was_waiting = loaded.job, loaded.row.wait_list == GROUPS
    if was_waiting:
        work.on_group_wait_list.add(job.name)
    advance(job, work.context)
    run = startable(job, work.context.now, work.max_at_once) if was_waiting else None
    if run:
        begin_waiting(run, run.ready_at)
    work.save(loaded, waits_for_group=run is not None)
