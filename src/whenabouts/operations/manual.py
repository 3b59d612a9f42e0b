"""`trigger` and `replay`: runs that a person asks for."""

from collections.abc import Iterator
from dataclasses import replace as replace_fields
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.control import change_job
from whenabouts.options.parse.moments import parse_moment
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import shown
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.slots_left import fired_until
from whenabouts.records import Job
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.cadences.base import last_until
from whenabouts.rules.instants import SECOND, local_text
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.statuses import FAILURES, MISSES, Outcome, SkipReason
from whenabouts.store.rows import HistoryRow

_RECORDS_SEARCHED = 1_000


def trigger(scheduler: SchedulerContext, name: str, kind: str | None, force: bool) -> Job:
    if kind is not None and kind not in list(RunKind):
        raise ScheduleError(Message("job.bad_kind", value=shown(kind)))

    def change(job: JobState, work: UnitOfWork) -> list[Message]:
        controls.trigger(job, kind and str(kind), force, work.context)
        return []

    return change_job(scheduler, name, change, whole=False)


def replay(scheduler: SchedulerContext, name: str, slot: str | datetime | None, force: bool) -> Job:
    """With no `slot`, the `message` of the answer names the one that was chosen."""
    chosen = ""

    def change(job: JobState, work: UnitOfWork) -> list[Message]:
        nonlocal chosen
        row = _newest_missed(job, work) if slot is None else _asked_for(job, work, slot)
        chosen = local_text(row.slot, job.timetable.zone)
        earlier = work.transaction.history.with_key(job.name, row.key, row.slot)
        if any(record.outcome == Outcome.SUCCEEDED for record in earlier):
            raise ScheduleError(Message("job.slot_succeeded", job=job.name, slot=chosen))
        made = [record.attempt for record in earlier if record.started_at is not None]
        queue_again(job, work, row, max(made, default=0), force)
        return []

    job = change_job(scheduler, name, change)
    if slot is not None:
        return job
    return replace_fields(job, message=Message("job.replaying", job=job.name, slot=chosen).render())


def queue_again(
    job: JobState, work: UnitOfWork, row: HistoryRow, attempts_made: int, force: bool
) -> None:
    run = LiveRun(row.key, row.slot, 0, work.context.now, kind=row.kind)
    run.upstream = row_entry(row).upstream
    run.attempt += attempts_made
    controls.run_by_hand(job, run, force, work.context)


def _newest_missed(job: JobState, work: UnitOfWork) -> HistoryRow:
    done_or_live = {run.key for run in job.runs}
    skipped_upstream = None
    for row in work.transaction.history.newest(job.name, limit=_RECORDS_SEARCHED):
        if row.outcome == Outcome.SUCCEEDED:
            done_or_live.add(row.key)
        elif row.outcome in FAILURES or row.reason in MISSES:
            for slot in _slots_of(job, row):
                if slot.key not in done_or_live:
                    return slot
        elif row.reason == SkipReason.UPSTREAM and row.key not in done_or_live:
            skipped_upstream = skipped_upstream or row
    if skipped_upstream:
        # It is never chosen unasked, since the job would run without its parent's work.
        at = local_text(skipped_upstream.slot, job.timetable.zone)
        key = skipped_upstream.key
        raise ScheduleError(Message("job.replay_upstream", job=job.name, slot=at, run_key=key))
    raise ScheduleError(Message("job.nothing_to_replay", job=job.name))


def _slots_of(job: JobState, row: HistoryRow) -> Iterator[HistoryRow]:
    """Newest first, the slots that a record stands for: a run of skips shares one."""
    after = partial(job.timetable.after, origin=job.origin)
    limit = min(row.last_slot or row.slot, fired_until(job))
    second = after(row.slot) if row.last_slot else None
    while second and second.at <= limit:
        moment = last_until(after, second, limit)
        yield replace(row, slot=moment.at, key=job.key(moment.nominal))
        limit = moment.at - 1
    yield row


def _asked_for(job: JobState, work: UnitOfWork, slot: str | datetime) -> HistoryRow:
    history = work.transaction.history
    if isinstance(slot, str):
        for row in history.with_key(job.name, read_word(slot)):
            return row
    # Tables show whole seconds, so any slot within the second is the one meant.
    first = parse_moment(slot, job.timetable.zone) // SECOND * SECOND
    for row in history.of_slots(job.name, first, first + SECOND - 1):
        if row.slot >= first:
            return row
        moment = job.timetable.after(first - 1, job.origin)
        # One of a run of skips that share a record.
        if moment and moment.at < first + SECOND and moment.at <= fired_until(job):
            return replace(row, slot=moment.at, key=job.key(moment.nominal))
    at = local_text(first, job.timetable.zone)
    raise ScheduleError(Message("job.no_such_slot", job=job.name, slot=at))
