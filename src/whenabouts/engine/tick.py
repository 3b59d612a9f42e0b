"""The work of one transaction: record what finished, fire what is due, claim."""

from collections.abc import Sequence

from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.tasks import Task
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job import attempts
from whenabouts.rules.job.endings import plan_next
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.statuses import PauseReason, Status
from whenabouts.store.rows import JobRow


def record(work: UnitOfWork, finished: Sequence[Task]) -> list[Task]:
    """Write down how tasks ended. Returns those that ran and were no longer ours to record."""
    by_job: dict[int, list[Task]] = {}
    for task in finished:
        by_job.setdefault(task.job_id, []).append(task)
    refused = []
    current = _current_jobs(work, by_job)
    for job_id, tasks in by_job.items():
        loaded = current.get(job_id)
        if loaded is None:
            refused += tasks
            continue
        try:
            refused += [task for task in tasks if not _record(work, loaded.job, task)]
            work.save(loaded)
        except CORRUPT_ROW_ERRORS as error:
            work.quarantine(loaded.row, error)
    return [task for task in refused if task.result]


def is_unchanged(loaded: LoadedJob, revision: int) -> bool:
    """Only then may the copy from the claim be saved: it would overwrite a later edit."""
    return loaded.revision == revision


def _current_jobs(work: UnitOfWork, by_job: dict[int, list[Task]]) -> dict[int, LoadedJob]:
    current, changed = {}, []
    for job_id, revision in work.transaction.jobs.lock_revisions(list(by_job)).items():
        loaded = by_job[job_id][0].loaded
        if is_unchanged(loaded, revision):
            current[job_id] = loaded
            work.note_need(loaded.row)
        else:
            changed.append(job_id)
    for row in work.transaction.jobs.with_ids(changed) if changed else ():
        try:
            current[row.id] = work.load(row)
        except CORRUPT_ROW_ERRORS:
            # The row was damaged under a running attempt, whose result must not be lost with it.
            job = by_job[row.id][0].loaded.job
            job.status, job.reason = Status.PAUSED, PauseReason.CORRUPT
            current[row.id] = LoadedJob(row, job)
    return current


def _record(work: UnitOfWork, job: JobState, task: Task) -> bool:
    run = attempts.claimed_run(job, task.attempt.key, task.claim)
    if run is None:
        return False
    if task.result is None:
        attempts.release(job, run, work.context)
        plan_next(job, work.context.now, work.context)
    else:
        attempts.finish(job, run, task.result, work.context)
    return True


class Claims:
    """Fires due jobs, and claims their runs while there is room."""

    def __init__(
        self,
        work: UnitOfWork,
        loader: CallableLoader,
        claim: str,
        free: int,
        ahead: int,
        only_key: str | None,
    ) -> None:
        self._only_key = only_key
        self._work = work
        self._loader = loader
        self._claim = claim
        self._free = free
        self._ahead = ahead
        self.tasks: list[Task] = []

    def take(self, row: JobRow) -> None:
        work, claimed = self._work, len(self.tasks)
        try:
            if not self._loader.is_met(row.need):
                return
            loaded = work.load(row)
            job, now = loaded.job, work.context.now
            attempts.advance(job, work.context)
            while (
                run := attempts.startable(job, now, work.max_at_once, self._only_key)
            ) and self._fits(job, run):
                attempts.claim(run, self._claim, now)
                self.tasks.append(Task(loaded, run, self._claim))
            work.save(loaded)
        except CORRUPT_ROW_ERRORS as error:
            del self.tasks[claimed:]
            work.quarantine(row, error)

    def _fits(self, job: JobState, run: LiveRun) -> bool:
        if len(self.tasks) < self._free:
            return True
        # A crash cannot tell a claim that was waiting from one that had started. So a run
        # is claimed ahead of a worker only if it can afford to be taken for interrupted.
        can_afford = job.policy.on_crash == "rerun" and run.crashes == 0
        return can_afford and len(self.tasks) < self._free + self._ahead
