"""The work of one transaction: record what finished, fire what is due, claim."""

from collections.abc import Sequence

from whenabouts.engine.callables import Needs
from whenabouts.engine.tasks import Task
from whenabouts.persistence.jobs import CORRUPT, FAULTS_OF_A_ROW, Stored
from whenabouts.persistence.unit_of_work import Books
from whenabouts.rules.job import attempts
from whenabouts.rules.job.endings import settle
from whenabouts.rules.job.state import PAUSED, JobState, LiveRun
from whenabouts.store.rows import JobRow


def record(books: Books, finished: Sequence[Task]) -> list[Task]:
    """Write down how tasks ended. Returns those that ran and were no longer ours to record."""
    by_job: dict[int, list[Task]] = {}
    for task in finished:
        by_job.setdefault(task.job_id, []).append(task)
    fenced = []
    current = _current_jobs(books, by_job)
    for job_id, tasks in by_job.items():
        stored = current.get(job_id)
        if stored is None:
            fenced += tasks
            continue
        try:
            fenced += [task for task in tasks if not _record(books, stored.job, task)]
            books.save(stored)
        except FAULTS_OF_A_ROW as error:
            books.quarantine(stored.row, error)
    return [task for task in fenced if task.ending]


def is_unchanged(stored: Stored, revision: int) -> bool:
    """The revision check: anything else would overwrite an edit made while the attempt ran."""
    return stored.revision == revision


def _current_jobs(books: Books, by_job: dict[int, list[Task]]) -> dict[int, Stored]:
    current, changed = {}, []
    for job_id, revision in books.transaction.jobs.lock_revisions(list(by_job)).items():
        stored = by_job[job_id][0].stored
        if is_unchanged(stored, revision):
            current[job_id] = stored
            books.note_need(stored.row)
        else:
            changed.append(job_id)
    for row in books.transaction.jobs.with_ids(changed) if changed else ():
        try:
            current[row.id] = books.load(row)
        except FAULTS_OF_A_ROW:
            # The row was damaged under a running attempt, whose result must not be lost with it.
            job = by_job[row.id][0].stored.job
            job.status, job.reason = PAUSED, CORRUPT
            current[row.id] = Stored(row, job)
    return current


def _record(books: Books, job: JobState, task: Task) -> bool:
    run = attempts.claimed_run(job, task.attempt.key, task.claim)
    if run is None:
        return False
    if task.ending is None:
        attempts.release(job, run, books.turn)
        settle(job, books.turn.now, books.turn)
    else:
        attempts.finish(job, run, task.ending, books.turn)
    return True


class Claims:
    """Fires due jobs, and claims their runs while there is room."""

    def __init__(
        self, books: Books, needs: Needs, claim: str, free: int, ahead: int, only_key: str | None
    ) -> None:
        self._only_key = only_key
        self._books = books
        self._needs = needs
        self._claim = claim
        self._free = free
        self._ahead = ahead
        self.tasks: list[Task] = []

    def take(self, row: JobRow) -> None:
        books, claimed = self._books, len(self.tasks)
        try:
            if not self._needs.is_met(row.need):
                return
            stored = books.load(row)
            job, now = stored.job, books.turn.now
            attempts.advance(job, books.turn)
            while (
                run := attempts.startable(job, now, books.most_at_once, self._only_key)
            ) and self._fits(job, run):
                attempts.claim(run, self._claim, now)
                self.tasks.append(Task(stored, run, self._claim))
            books.save(stored)
        except FAULTS_OF_A_ROW as error:
            del self.tasks[claimed:]
            books.quarantine(row, error)

    def _fits(self, job: JobState, run: LiveRun) -> bool:
        if len(self.tasks) < self._free:
            return True
        # A crash cannot tell a claim that was waiting from one that had started. So a run
        # is claimed ahead of a worker only if it can afford to be taken for interrupted.
        can_afford = job.policy.on_crash == "rerun" and run.crashes == 0
        return can_afford and len(self.tasks) < self._free + self._ahead
