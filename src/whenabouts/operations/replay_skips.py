"""Replaying a record that stands for several skipped slots."""

from itertools import islice

from whenabouts.context import SchedulerContext, find_row, load, loads_calendars_first
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.backfill import queue_owed
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import read_named
from whenabouts.queries.slots_left import skips_left
from whenabouts.rules.job.backfill import MAX_SLOTS


@loads_calendars_first
def replay_skips(
    scheduler: SchedulerContext, name: str, key: str, only_newest: bool, dry_run: bool, force: bool
) -> int:
    """Queue the record's slots that are left, as a backfill does, and return how many."""
    key = str(read_named("key", key, read_word))
    # Walking the slots may be slow, so it holds no lock.
    with scheduler.reading() as work:
        job = load(work, find_row(work, name), whole=True).job
        rows = [row for row in work.transaction.history.with_key(job.name, key) if row.last_slot]
        slots = list(islice(skips_left(work, job, rows[0]), MAX_SLOTS + 1)) if rows else []
        read_at = work.context.now
    if not slots:
        raise ScheduleError(Message("job_page.no_slot_left"))
    if len(slots) > MAX_SLOTS:
        raise ScheduleError(Message("job_page.too_many_slots", most=MAX_SLOTS))
    slots = slots[-1:] if only_newest else slots
    return len(slots if dry_run else queue_owed(scheduler, name, slots, read_at, force))
