"""A job's slots that failed or were skipped, and are still to be made good."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.instants import DAY
from whenabouts.rules.job.backfill import PastAttempt, PastSlot, each_owed
from whenabouts.rules.job.state import JobState
from whenabouts.store.rows import HistoryRow

MAX_SLOTS_LEFT = 1_000
_RECORDS_SEARCHED = 5_000


def slots_left(work: UnitOfWork, name: str, job: JobState | None) -> list[HistoryRow]:
    """A record for each of the last day that has not succeeded and is not queued, oldest first.

    Without the job, which may have been removed, a range of misses counts as one slot.
    """
    history, since = work.transaction.history, work.context.now - DAY
    rows = history.failed_or_missed(name, since, _RECORDS_SEARCHED)
    slots = (slot for row in rows for slot in (slots_of_record(job, row) if job else [row]))
    excluded = {run.key for run in job.runs} if job else set()
    left: dict[str, HistoryRow] = {}
    while len(left) < MAX_SLOTS_LEFT and (some := list(islice(slots, MAX_SLOTS_LEFT))):
        excluded.update(history.succeeded_keys(name, since, [slot.key for slot in some]))
        for slot in some:
            if slot.key not in excluded:
                left.setdefault(slot.key, slot)
    return sorted(left.values(), key=lambda row: row.slot)[:MAX_SLOTS_LEFT]


def skips_left(work: UnitOfWork, job: JobState, row: HistoryRow) -> Iterator[PastSlot]:
    """The slots of one record of skips that have not succeeded and are not live, oldest first.

    The job must hold all its queued runs.
    """
    last = min(row.last_slot or row.slot, fired_until(job))

    def slots() -> Iterator[PastSlot]:
        moment = job.timetable.after(row.slot - 1, job.origin)
        while moment and moment.at <= last:
            yield PastSlot(moment.at, moment.nominal, None)
            moment = job.timetable.after(moment.at, job.origin)

    attempts = work.transaction.history.attempts(job.name, row.slot, row.slot, last)
    return each_owed(job, slots(), map(PastAttempt._make, attempts))


def slots_of_record(job: JobState, row: HistoryRow) -> Iterator[HistoryRow]:
    """Oldest first. A range of skips shares one record."""
    yield row
    at, last = row.slot, min(row.last_slot or row.slot, fired_until(job))
    while at < last and (moment := job.timetable.after(at, job.origin)) and moment.at <= last:
        at = moment.at
        yield replace(row, slot=at, key=job.key(moment.nominal))


def fired_until(job: JobState) -> int:
    """An earlier job's skips may span slots that this one has yet to fire, and would run twice."""
    return job.last.at if job.last else 0
