"""The slots of a record that stands for several skips."""

from collections.abc import Iterator

from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job.backfill import PastAttempt, PastSlot, each_owed
from whenabouts.rules.job.state import JobState
from whenabouts.store.rows import HistoryRow


def slots_left(work: UnitOfWork, job: JobState, row: HistoryRow) -> Iterator[PastSlot]:
    """Oldest first, those that have not succeeded and are not live.

    The job must hold all its queued runs.
    """
    # An earlier job's skips may span slots that this one has yet to fire.
    last = min(row.last_slot or row.slot, job.last.at if job.last else 0)

    def slots() -> Iterator[PastSlot]:
        moment = job.timetable.after(row.slot - 1, job.origin)
        while moment and moment.at <= last:
            yield PastSlot(moment.at, moment.nominal, None)
            moment = job.timetable.after(moment.at, job.origin)

    attempts = work.transaction.history.attempts(job.name, row.slot, row.slot, last)
    return each_owed(job, slots(), map(PastAttempt._make, attempts))
