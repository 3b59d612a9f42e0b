"""`backfill`: running the past slots that have no success on record."""

from datetime import date

from whenabouts.context import SchedulerContext, find_row, load, loads_calendars_first
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.absences import read_dates
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.records import Slot
from whenabouts.rules.instants import DAY, END_OF_TIME, MINUTE, local_text, to_datetime
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.backfill import (
    PastAttempt,
    PastSlot,
    past_slots,
    queue_slots,
    still_owed,
)
from whenabouts.rules.job.forecast import caught_up
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import HISTORY_ALWAYS_KEPT

# Two machines' clocks may each be a minute from the store's, in opposite directions.
_CLOCK_MARGIN = 2 * MINUTE


def backfill(
    scheduler: SchedulerContext,
    name: str,
    first: str | date,
    last: str | date | None,
    dry_run: bool,
    force: bool,
) -> list[Slot]:
    start, end = read_dates(first, last)
    if end < start:
        raise ScheduleError(Message("backfill.order", first=str(start), last=str(end)))
    # Walking the dates and reading their history may be slow, so neither holds a lock.
    with scheduler.reading() as work:
        job = caught_up(load(work, find_row(work, name), whole=True).job, work.context)
        slots = past_slots(job, start.toordinal(), end.toordinal(), work.context)
        slots = _owed(work, job, slots, -END_OF_TIME)
        if slots and not force:
            _refuse_if_pruned(work, job, slots[0].at)
        read_at = work.context.now
    if slots and not dry_run:
        slots = queue_owed(scheduler, name, slots, read_at, force)
    moments = [(to_datetime(slot.at), slot.kind) for slot in slots]
    return [Slot(at, at.astimezone(job.timetable.zone), kind, job=job.name) for at, kind in moments]


@loads_calendars_first
def queue_owed(
    scheduler: SchedulerContext, name: str, slots: list[PastSlot], read_at: int, force: bool
) -> list[PastSlot]:
    with scheduler.writing() as work:
        loaded = load(work, find_row(work, name, lock=True), whole=True)
        advance(loaded.job, work.context)
        slots = _owed(work, loaded.job, slots, read_at - _CLOCK_MARGIN)
        queue_slots(loaded.job, slots, force, work.context)
        work.save(loaded)
    return slots


def _owed(work: UnitOfWork, job: JobState, slots: list[PastSlot], since: int) -> list[PastSlot]:
    """Judged by the attempts that started from `since` on."""
    if not slots:
        return []
    # Before an edit, the same slot may have been drawn for another time of its day.
    first, last = slots[0].at - DAY, slots[-1].at + DAY
    rows = work.transaction.history.attempts(job.name, max(since, first), first, last)
    return still_owed(job, slots, map(PastAttempt._make, rows))


def _refuse_if_pruned(work: UnitOfWork, job: JobState, slot: int) -> None:
    history = work.transaction.history
    oldest_spared = history.nth_newest_at(job.name, HISTORY_ALWAYS_KEPT)
    if oldest_spared is None:
        return
    complete_from = min(work.context.now - job.policy.keep_history, oldest_spared)
    # `keep_history` may once have been shorter, which shows as slots with no record at all.
    (oldest,) = history.oldest(job.name, -END_OF_TIME, END_OF_TIME, 1)
    if job.origin.anchor < slot < oldest.slot:
        complete_from = max(complete_from, oldest.slot)
    if slot < complete_from:
        before = local_text(complete_from, job.timetable.zone)
        raise ScheduleError(Message("backfill.pruned", job=job.name, before=before))
