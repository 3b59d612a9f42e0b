"""Freeing the closures of jobs that are over, whichever process ended them."""

from collections.abc import Callable

from whenabouts.actions.call.functions import FunctionRegistry
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import Activity, JobRow

KEPT_FOR_REPLAY = 100
"""A completed job can still be replayed or triggered, so the newest few keep their closures."""
_BATCH = 1_000


def free_closures(
    handle: StoreHandle,
    functions: FunctionRegistry,
    should_continue: Callable[[], bool] = lambda: True,
) -> None:
    """`should_continue` is asked between batches, and may pause."""
    newest_first, kept = functions.registrations()[::-1], 0
    for start in range(0, len(newest_first), _BATCH):
        if start and not should_continue():
            return
        batch = dict(newest_first[start : start + _BATCH])
        with handle.store.read() as transaction:
            rows = {row.name: row for row in transaction.jobs.named(list(batch))}
        over = []
        for name in batch:
            row = rows.get(name)
            if row and _is_in_use(row):
                continue
            if row and row.reason != EndReason.REMOVED and kept < KEPT_FOR_REPLAY:
                kept += 1
            else:
                over.append(name)
        if not over:
            continue
        # `add` registers a closure before it commits, so pass over any that it may be adding.
        with handle.store.write() as transaction:
            over = transaction.jobs.lock_unheld_closures(over)
            in_use = {row.name for row in transaction.jobs.named(over) if _is_in_use(row)}
            for name in over:
                if name not in in_use:
                    functions.forget_unless_replaced(name, batch[name])


def _is_in_use(row: JobRow) -> bool:
    has_runs = row.activity != Activity.IDLE or row.wake_at is not None
    return row.status != Status.COMPLETED or has_runs
