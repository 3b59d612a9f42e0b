"""Ending this process's attempts that `stop_run` has marked, from whichever process."""

from collections.abc import Iterable
from contextlib import suppress

from whenabouts.engine.tasks import Task
from whenabouts.messages import Message
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, read_state
from whenabouts.persistence.unit_of_work import StoreHandle


def interrupt_stopped(handle: StoreHandle, tasks: Iterable[Task]) -> None:
    """It takes no lock, and decodes only the jobs that were written to since their claim."""
    going = [task for task in tasks if task.stop is None and task.result is None]
    if not going:
        return
    with handle.store.read() as transaction:
        revisions = transaction.jobs.revisions(list({task.job_id for task in going}))
        changed = {t.job_id for t in going if revisions.get(t.job_id) != t.loaded.revision}
        rows = transaction.jobs.with_ids(list(changed)) if changed else []
    stopped: set[tuple[str, str | None]] = set()
    for row in rows:
        with suppress(*CORRUPT_ROW_ERRORS):
            runs = read_state(row, handle.secret).runs
            stopped.update((run.key, run.claim) for run in runs if run.stopped)
    for task in going:
        if (task.attempt.key, task.claim) in stopped:
            task.interrupt(Message("steer.stopped"))
