"""Recording the skips of paused and absent jobs, in transactions of their own.

No run depends on these records being punctual, so they are kept out of the tick. The same holds
for removing completed jobs, whose `skips_at` is the end of their `remove_after`.
"""

from collections.abc import Callable

from whenabouts.engine.faults import load_readable, try_later
from whenabouts.engine.settings import Settings
from whenabouts.operations.control import remove_row
from whenabouts.persistence.unit_of_work import Event, StoreHandle
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.removal import removal_at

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
                        remove_row(work, loaded.row)
                        continue
                    advance(loaded.job, work.context)
                    work.save(loaded)
                except Exception as error:
                    try_later(work, loaded.row, error)
        work.flush()
        due_at = transaction.jobs.next_skip(settings.queues, settings.tags)
    report(work.events)
    return due_at
