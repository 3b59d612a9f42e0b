"""When a completed job with `remove_after` goes."""

from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import Status


def removal_at(job: JobState, now: int) -> int | None:
    """Counted from `now`, so a manual run or an edit of a completed job starts the time again."""
    if job.policy.remove_after is None or job.status != Status.COMPLETED or job.runs or job.queued:
        return None
    return min(now + job.policy.remove_after, END_OF_TIME)


def erases_history(policy: Policy) -> bool:
    """Whether the history goes with the job: it set a `keep_history` that has ended by then."""
    is_set = policy.keep_history != Policy().keep_history
    return is_set and policy.keep_history <= (policy.remove_after or 0)
