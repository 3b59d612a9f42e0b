"""A run's part in its job's group: waiting for a place, holding it, and leaving it."""

from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.firing import can_fire
from whenabouts.rules.job.overlap import is_held
from whenabouts.rules.job.state import JobState, LeftPlace, LiveRun, TransitionContext


def begin_waiting(run: LiveRun, since: int) -> None:
    if run.waiting_since is None:
        run.waiting_since = since


def leave_place(run: LiveRun, started_at: int | None, job: str, context: TransitionContext) -> None:
    """For a claimed run of a group. With no `started_at`, its attempt never began."""
    context.left_places.append(LeftPlace(run.group or "", job, run.key, started_at))
    run.group = None


def next_change(job: JobState, now: int) -> int:
    """For a job that waits for its group: when a window next closes or a slot falls due."""
    waiting = [run for run in job.runs if run.claim is None]
    moments = [run.last_start() + 1 for run in waiting]
    moments += [run.ready_at for run in waiting]
    if job.next and can_fire(job) and not is_held(job, job.next.at):
        moments.append(job.next.at)
    return min([END_OF_TIME, *(at for at in moments if at > now)])
