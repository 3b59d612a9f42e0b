"""`copy_to`: a backup, or a move to another kind of store."""

import os
from contextlib import closing

from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.store.copying import Copied, copy_store
from whenabouts.store.opening import store_at
from whenabouts.store.sqlite.store import MEMORY

__all__ = ["Copied", "copy_to"]


def copy_to(scheduler: SchedulerContext, location: str | os.PathLike[str]) -> Copied:
    with closing(store_at(location, True, scheduler.handle.clock.now)) as target:
        if target.label == MEMORY:
            raise ScheduleError(Message("copy.to_memory"))
        return copy_store(scheduler.handle.store, target)
