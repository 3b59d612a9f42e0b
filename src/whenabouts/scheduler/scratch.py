"""Trying out writes on copies of the jobs that they touch."""

from collections.abc import Iterable
from contextlib import suppress

from whenabouts.context import SchedulerContext, job_name
from whenabouts.errors import JobNotFound
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, action_of
from whenabouts.persistence.unit_of_work import Event, StoreHandle
from whenabouts.scheduler.scheduler import Scheduler
from whenabouts.store.rows import JobRow
from whenabouts.store.sqlite.store import MemoryStore


class _SilentContext(SchedulerContext):
    def report(self, events: list[Event]) -> None:
        """Nothing has really happened, so nothing is logged or sent."""


class ScratchCopy:
    """`scheduler` has a store in memory, which holds the absences and the included jobs."""

    def __init__(self, original: Scheduler) -> None:
        self._original = original
        self._included: set[str] = set()
        context = original._context
        handle = StoreHandle(MemoryStore(context.handle.clock.now), context.handle.clock)
        self.scheduler = Scheduler(":memory:")
        self.scheduler._context = _SilentContext(handle, context.defaults)
        with original._ready().reading() as work, handle.store.write() as transaction:
            handle.secret = work.secret
            for absence in work.transaction.absences.all():
                transaction.absences.add(absence)

    def include(self, names: Iterable[object], tag: str | None = None) -> None:
        """Copy these jobs, and those with the tag. A job that was copied before stays as it is."""
        source, target = self._original._ready(), self.scheduler._context.handle
        wanted = set[str]()
        for name in names:
            with suppress(JobNotFound):  # The write itself says what is wrong with the name.
                wanted.add(job_name(name))
        with source.reading() as work:
            rows = {row.name: row for row in work.transaction.jobs.named(list(wanted))}
            tagged = work.transaction.jobs.with_tag(tag) if tag else []
        rows |= {row.name: row for row in tagged}
        new = [row for name, row in rows.items() if name not in self._included]
        self._included.update(wanted, rows)
        if new:
            with target.store.write() as transaction:
                transaction.jobs.insert(new)
                transaction.tags.replace({row.name: _tags_of(row) for row in new})


def _tags_of(row: JobRow) -> list[str]:
    with suppress(*CORRUPT_ROW_ERRORS):
        return list(action_of(row.action).get("tags", ()))
    return []
