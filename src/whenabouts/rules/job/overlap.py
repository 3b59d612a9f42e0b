"""What a job's live runs mean for its other slots."""

from collections.abc import Container

from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.state import CHECKIN_LIVE, JobState, LiveRun, RunLane
from whenabouts.rules.statuses import Status


def unstarted(job: JobState, until: int) -> list[LiveRun]:
    """Scheduled runs that are due by `until` and have had no attempt."""
    return [run for run in job.scheduled_runs() if run.began_at is None and run.slot <= until]


def is_held(job: JobState, slot: int) -> bool:
    """Under `catch_up = "all"`: whether the slot stays unfired until an earlier one has ended."""
    if job.policy.catch_up != "all" or job.status != Status.ACTIVE:
        return False
    if overlaps(job, slot):
        return False
    return job.has_queued(RunLane.BACKLOG) or any(
        run.slot <= slot if run.began_at is None else slot <= run.began_at
        for run in job.scheduled_runs()
    )


def overlaps(job: JobState, slot: int) -> bool:
    """Whether the overlap policy skips a slot that falls due now."""
    if job.policy.overlap == "allow":
        return False
    began = [run.began_at for run in job.runs if run.began_at is not None]
    if not began or (job.policy.catch_up == "all" and slot <= max(began)):
        return False
    return job.policy.overlap == "skip" or bool(unstarted(job, slot))


def blocked_runs(job: JobState, max_at_once: int) -> Container[LiveRun]:
    """The waiting runs that must let another of their job end first."""
    if len(job.runs) == 1:
        return job.runs if job.runs[0].checkin == CHECKIN_LIVE else ()
    allows_overlap = job.policy.overlap == "allow"
    going = sum(run.claim is not None for run in job.runs)
    if going >= (max_at_once if allows_overlap else 1):
        return set(job.runs)
    began = [run.began_at for run in job.runs if run.began_at is not None and not run.manual]
    # A run that has not begun waits for a retry, if its slot is no later than this.
    waits_until = -END_OF_TIME
    if began and not allows_overlap:
        waits_until = END_OF_TIME
    elif began and job.policy.catch_up == "all":
        waits_until = max(began)
    return _backfill_behind_first(job) | {
        run
        for run in job.runs
        if run.checkin == CHECKIN_LIVE
        or (run.began_at is None and not run.manual and run.slot <= waits_until)
    }


def _backfill_behind_first(job: JobState) -> set[LiveRun]:
    """The first is the one that has begun, retries included, or else the oldest."""
    runs = {run for run in job.runs if run.backfill}
    if runs:
        runs.remove(min(runs, key=lambda run: (run.began_at is None, run.slot, run.key)))
    return runs
