"""Reading groups into the form that the rules take."""

from collections.abc import Container, Sequence

from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, policy_of
from whenabouts.rules.groups import MAX_TURNS, GroupState, Rate, Waiter
from whenabouts.rules.policy import Policy
from whenabouts.rules.presence import is_stuck
from whenabouts.store.base import Transaction
from whenabouts.store.rows import ClaimFilter, JobRow
from whenabouts.store.tables.groups import DueJob


def read_groups(
    transaction: Transaction,
    names: Sequence[str],
    now: int,
    in_hand: Sequence[JobRow] = (),
    passed_over: Container[int] = (),
) -> dict[str, GroupState]:
    """The waiters are the due jobs that a live process can run, and those `in_hand`."""
    table = transaction.groups
    due: dict[str, set[DueJob]] = {name: set() for name in names}
    for job in table.first_due(names, _takers(transaction), now):
        if job.id not in passed_over:
            due[job.group].add(job)
    for row in in_hand:
        if row.group_name in due and row.wake_at is not None and row.wake_at <= now:
            job = DueJob(row.group_name, row.wake_at, row.id, row.name, row.policy)
            due[job.group].add(job)
    waiters = {name: list(map(_waiter, sorted(jobs)[:MAX_TURNS])) for name, jobs in due.items()}
    rates = {(name, w.rate) for name in names for w in waiters[name] if w.rate}
    starts: dict[str, dict[Rate, list[int]]] = {name: {} for name in names}
    for (name, rate), found in table.recent_starts(rates, now).items():
        starts[name][rate] = found
    running = table.count_running(names)
    return {name: GroupState(waiters[name], running.get(name, 0), starts[name]) for name in names}


def _takers(transaction: Transaction) -> list[ClaimFilter]:
    """What the live processes take on. Those that are alike count once."""
    return list(
        {
            ClaimFilter(
                tuple(process.queues),
                tuple(sorted(process.unable)),
                process.only_job,
                tags=tuple(process.tags),
            )
            for process in transaction.processes.live()
            if not is_stuck(process.troubles)
        }
    )


def _waiter(job: DueJob) -> Waiter:
    try:
        policy = policy_of(job.policy)
    except CORRUPT_ROW_ERRORS:
        policy = Policy()  # It is paused as corrupt when its turn comes.
    rate = Rate(*policy.group_rate) if policy.group_rate else None
    return Waiter(job.wake_at, job.id, job.name, policy.places, rate)
