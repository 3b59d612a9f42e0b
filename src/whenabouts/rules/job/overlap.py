"""What a job's live runs mean for its other slots."""

from whenabouts.rules.job.state import CHECKIN_LIVE, JobState, LiveRun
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
    return any(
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


def is_blocked(job: JobState, run: LiveRun, max_at_once: int) -> bool:
    """Whether a waiting run must let another of its job end first."""
    if run.checkin == CHECKIN_LIVE:
        return True
    if len(job.runs) == 1:
        return False
    others = [other for other in job.runs if other is not run]
    going = sum(other.claim is not None for other in others)
    began = [other.began_at for other in others if other.began_at is not None and not other.manual]
    is_new = run.began_at is None and not run.manual
    if job.policy.overlap != "allow":
        return going > 0 or (is_new and bool(began))
    in_backlog = is_new and job.policy.catch_up == "all" and any(run.slot <= at for at in began)
    return in_backlog or going >= max_at_once
