"""Keeping a job's state small, however many of its runs wait.

The state holds the first few runs of each lane, which are all that a decision needs. The others
are stored apart, and come back in order as the first ones end.
"""

from collections.abc import Sequence

from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.state import JobState, LiveRun, Queued, RunLane

KEPT_A_LANE = 32


def lane_of(run: LiveRun) -> RunLane | None:
    """None for a run that always stays in the state: one that is claimed, or half of a pair."""
    if run.claim is not None or (run.kind and not run.manual):
        return None
    if run.backfill:
        # One that has begun holds back the rest, so it must stay in sight.
        return RunLane.BACKFILL if run.began_at is None else None
    if run.manual:
        return RunLane.MANUAL if run.began_at is None else RunLane.MANUAL_RETRIES
    return RunLane.BACKLOG if run.began_at is None else RunLane.RETRIES


def spill(job: JobState) -> list[tuple[RunLane, LiveRun]]:
    """Take the runs that are to be stored apart out of the state."""
    if len(job.runs) <= KEPT_A_LANE and not job.queued:
        return []
    queued, spilled = dict(job.queued or {}), []
    for lane in RunLane:
        waiting = sorted((run for run in job.runs if lane_of(run) is lane), key=_place)
        before = queued.get(lane, Queued(0, 0, (END_OF_TIME, END_OF_TIME)))
        # A run that belongs behind a stored one must not start ahead of it.
        kept = min(KEPT_A_LANE, sum(_place(run) <= before.first for run in waiting))
        if rest := waiting[kept:]:
            counted = before.counted + sum(run.counts for run in rest)
            queued[lane] = Queued(
                before.runs + len(rest), counted, min(before.first, _place(rest[0]))
            )
            spilled += [(lane, run) for run in rest]
    gone = {run for _, run in spilled}
    job.runs, job.queued = [run for run in job.runs if run not in gone], queued or None
    return spilled


def lanes_to_refill(job: JobState) -> list[RunLane]:
    return [lane for lane in job.queued or () if _in_state(job, lane) <= KEPT_A_LANE // 2]


def refill(job: JobState, lane: RunLane, first: Sequence[LiveRun], whole: bool) -> int:
    """Put a lane's first stored runs back in the state, and return how many.

    Unless it is the `whole` lane, `first` has more than there is room for, if the lane does.
    """
    room = len(first) if whole else KEPT_A_LANE - _in_state(job, lane)
    taken, queued = first[:room], dict(job.queued or {})
    before = queued.pop(lane)
    if len(first) > room:
        counted = before.counted - sum(run.counts for run in taken)
        queued[lane] = Queued(before.runs - room, counted, _place(first[room]))
    job.runs += taken
    job.queued = queued or None
    return len(taken)


def refill_at(job: JobState) -> int:
    """When a stored run is ready that no run in the state will wake the job for."""
    empty = [queued for lane, queued in (job.queued or {}).items() if not _in_state(job, lane)]
    return min((queued.first[0] for queued in empty), default=END_OF_TIME)


def _in_state(job: JobState, lane: RunLane) -> int:
    return sum(lane_of(run) is lane for run in job.runs)


def _place(run: LiveRun) -> tuple[int, int]:
    return run.ready_at, run.slot
