"""How far to claim ahead of the free workers."""

from collections.abc import Sequence

from whenabouts.engine.tasks import Task
from whenabouts.rules.instants import SECOND

LONGEST_QUEUEING = SECOND // 10
"""A claim that has waited this long for a worker is given back."""
BATCHING_DELAY = SECOND // 50
"""How long results may wait for others to be committed with."""
_MAX_AHEAD = 1024
_WORK_AHEAD = LONGEST_QUEUEING // 4


def claims_ahead(finished: Sequence[Task], workers: int) -> int:
    """Grows only while attempts prove quick, and drops to nothing when they stop being so."""
    results = [task.result for task in finished if task.result]
    if not results or len(results) < len(finished):
        return 0
    mean = sum([result.finished_at - result.started_at for result in results]) // len(results) + 1
    if mean > _WORK_AHEAD:
        return 0
    return min(_MAX_AHEAD, 4 * len(results), workers * _WORK_AHEAD // mean)
