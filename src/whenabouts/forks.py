"""Keeping a scheduler usable in a child that is forked while other threads are using it."""

import os
import weakref
from typing import Protocol


class ForkAware(Protocol):
    def after_fork(self) -> None:
        """Drop the locks and loops of threads that the child does not have."""


def register_after_fork(instance: ForkAware) -> None:
    """Have `after_fork` called in each forked child, for as long as the instance lives."""
    _instances.add(instance)


def _in_child() -> None:
    for instance in list(_instances):
        instance.after_fork()


_instances = weakref.WeakSet[ForkAware]()
os.register_at_fork(after_in_child=_in_child)
