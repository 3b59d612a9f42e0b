"""Deleting old history, in transactions short enough to delay no tick."""

from collections.abc import Callable

from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, policy_of
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.rules.groups import LONGEST_PERIOD
from whenabouts.rules.policy import HISTORY_ALWAYS_KEPT, Policy
from whenabouts.rules.presence import PROCESSES_KEPT
from whenabouts.store.rows import JOB_FORMAT

_BATCH = 1_000


def prune(handle: StoreHandle, should_continue: Callable[[], bool] = lambda: True) -> None:
    """`should_continue` is asked between batches, and may pause."""
    store, now = handle.store, handle.clock.now()
    with store.read() as transaction:
        names = transaction.history.jobs_with_more_than(HISTORY_ALWAYS_KEPT)
        rows = {row.name: row for row in transaction.jobs.named(names)}
        removed = {name: transaction.retention(name) for name in names if name not in rows}
    for name in names:
        row = rows.get(name)
        try:
            if row and row.min_format > JOB_FORMAT:
                continue
            policy = policy_of(row.policy) if row else Policy()
            before = now - (removed.get(name) or policy.keep_history)
        except CORRUPT_ROW_ERRORS:
            continue  # It may have asked to keep everything.
        deleted = _BATCH
        while deleted == _BATCH:
            if not should_continue():
                return
            with store.write() as transaction:
                deleted = transaction.history.prune(name, before, HISTORY_ALWAYS_KEPT, _BATCH)
    with store.write() as transaction:
        transaction.live_output.delete_abandoned()
        transaction.processes.forget(now - PROCESSES_KEPT)
        deleted = transaction.groups.forget_starts(now - LONGEST_PERIOD, _BATCH)
    while deleted == _BATCH and should_continue():
        with store.write() as transaction:
            deleted = transaction.groups.forget_starts(now - LONGEST_PERIOD, _BATCH)
