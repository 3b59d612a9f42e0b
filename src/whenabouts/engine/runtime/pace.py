"""How far to claim ahead of the free workers."""

from collections.abc import Sequence

from whenabouts.engine.tasks import Task
from whenabouts.rules.instants import SECOND

LONGEST_QUEUEING = SECOND // 10
"""A claim that has waited this long for a worker is given back."""
GATHERING = SECOND // 50
_MOST_AHEAD = 1024
_WORK_AHEAD = LONGEST_QUEUEING // 4


def claims_ahead(finished: Sequence[Task], workers: int) -> int:
    """Grows only while attempts prove quick, and drops to nothing when they stop being so."""
    endings = [task.ending for task in finished if task.ending]
    if not endings or len(endings) < len(finished):
        return 0
    mean = sum([ending.finished_at - ending.started_at for ending in endings]) // len(endings) + 1
    if mean > _WORK_AHEAD:
        return 0
    return min(_MOST_AHEAD, 4 * len(endings), workers * _WORK_AHEAD // mean)
