"""Taking back the runs of processes that are gone."""

from whenabouts.engine.leases import claimant
from whenabouts.messages import Message
from whenabouts.persistence.jobs import FAULTS_OF_A_ROW
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job.attempts import AttemptResult, finish
from whenabouts.rules.statuses import Outcome
from whenabouts.store.rows import JobRow

_UNREADABLE = {"unreadable"}


def rescue(work: UnitOfWork) -> int | None:
    """Record their attempts as interrupted. Returns how long until the next lease runs out."""
    jobs, processes = work.transaction.jobs, work.transaction.processes
    store_now = work.transaction.sql.now()
    processes.end_expired(store_now)
    # Claims are read first, so one made since by a process that just joined is not taken for dead.
    claimed = [row for row in jobs.claimed() if not row.is_newer]
    living = {process.id: process.expires_at for process in processes.not_ended()}
    dead = {row.id: gone for row in claimed if (gone := _claimants(work, row) - living.keys())}
    for row in jobs.lock_available(list(dead)) if dead else ():
        try:
            _interrupt(work, row, dead[row.id])
        except FAULTS_OF_A_ROW as error:
            work.quarantine(row, error)
    return min((expires_at - store_now for expires_at in living.values()), default=None)


def _claimants(work: UnitOfWork, row: JobRow) -> set[str]:
    try:
        return {claimant(run.claim) for run in work.load(row).job.runs if run.claim}
    except FAULTS_OF_A_ROW:
        return _UNREADABLE


def _interrupt(work: UnitOfWork, row: JobRow, dead: set[str]) -> None:
    loaded, now = work.load(row), work.context.now
    for run in list(loaded.job.runs):
        if run.claim and claimant(run.claim) in dead:
            started_at = run.claimed_at or now
            result = AttemptResult(
                Outcome.INTERRUPTED, started_at, max(now, started_at), Message("run.crashed")
            )
            finish(loaded.job, run, result, work.context)
    work.save(loaded)
