"""Mending a store after a clock that was ahead. It works in batches, and can be run again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec import structs

from whenabouts.context import SchedulerContext, loads_calendars_first
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job import clock_repair
from whenabouts.rules.statuses import PauseReason, Status
from whenabouts.store.rows import DELETED, JobRow
from whenabouts.store.tables.future_dates import FutureDates, RecordTimes
from whenabouts.store.tables.job_stats import JobStats

_BATCH = 200


@dataclass(frozen=True)
class ClockRepair:
    """How many of each were changed."""

    jobs: int
    records: int
    processes: int


def repair_clock(scheduler: SchedulerContext) -> ClockRepair:
    with scheduler.reading() as work:
        job_ids = JobStats(work.transaction.sql).ids()
        record_ids = _future_dates(work).record_ids()
    jobs = sum(_repair_batch(scheduler, ids) for ids in _batches(job_ids))
    # History is mended after the jobs, so that `doctor` objects until the repair is complete.
    for ids in _batches(record_ids):
        with scheduler.writing() as work:
            _repair_records(work, ids)
    with scheduler.writing() as work:
        processes = _future_dates(work).redate_processes(work.context.now)
    return ClockRepair(jobs, len(record_ids), processes)


@loads_calendars_first
def _repair_batch(scheduler: SchedulerContext, ids: Sequence[int]) -> int:
    with scheduler.writing() as work:
        return _repair_jobs(work, ids)


def _repair_jobs(work: UnitOfWork, ids: Sequence[int]) -> int:
    jobs, now = work.transaction.jobs, work.context.now
    batch = list(_readable(work, jobs.with_ids(ids, lock=True)))
    lookups = (clock_repair.early_run_to_find(loaded.job, now) for loaded in batch)
    last_slots = [lookup for lookup in lookups if lookup]
    records = work.transaction.history.with_keys(last_slots).values()
    ran = {record.job for record in records if record.started_at is not None}
    changed = []
    for loaded in batch:
        row, job = loaded.row, loaded.job
        has_queued = bool(job.queued)
        work.take_queued(row, job)
        is_repaired = clock_repair.repair_clock(
            job, job.name in ran, os.urandom(len(row.generation) // 2).hex(), work.context
        )
        if is_repaired:
            row = structs.replace(row, generation=job.generation, created_at=job.origin.anchor)
            changed.append(work.with_progress(row, job))
        elif has_queued:
            work.save(loaded)  # Puts its queued runs back.
    jobs.save_whole(changed)
    return len(changed)


def _repair_records(work: UnitOfWork, ids: Sequence[int]) -> None:
    dates = _future_dates(work)
    records = dates.records(ids)
    rows = work.transaction.jobs.named(list({row.job for row in records.values()}))
    next_slots = {
        job.name: job.next.at
        for job in (loaded.job for loaded in _readable(work, rows))
        if job.next and job.status != Status.COMPLETED
    }
    kept, void = [], []
    for record_id, row in records.items():
        if entry := clock_repair.redated(row_entry(row), next_slots.get(row.job), work.context.now):
            kept.append(
                RecordTimes(
                    record_id,
                    entry.at,
                    entry.slot,
                    entry.last_slot,
                    entry.started_at,
                    entry.finished_at,
                )
            )
        else:
            void.append(record_id)
    dates.save_times(kept)
    dates.delete_records(void)


def _readable(work: UnitOfWork, rows: Sequence[JobRow]) -> Iterator[LoadedJob]:
    for row in rows:
        if not row.is_newer and row.status != DELETED and row.reason != PauseReason.CORRUPT:
            with suppress(*CORRUPT_ROW_ERRORS):  # `doctor` reports it.
                yield work.load(row)


def _future_dates(work: UnitOfWork) -> FutureDates:
    return FutureDates(work.transaction.sql, work.context.now + clock_repair.CLOCK_TOLERANCE)


def _batches(ids: Sequence[int]) -> list[Sequence[int]]:
    return [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]
