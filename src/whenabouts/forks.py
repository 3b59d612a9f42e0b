"""Keeping a scheduler usable in a child that is forked while other threads are using it."""

import os
import weakref
from typing import Protocol


class Inherited(Protocol):
    def after_fork(self) -> None:
        """Drop the locks and loops of threads that the child does not have."""


def renew_in_children(inherited: Inherited) -> None:
    _inherited.add(inherited)


def _in_child() -> None:
    for inherited in list(_inherited):
        inherited.after_fork()


_inherited = weakref.WeakSet[Inherited]()
os.register_at_fork(after_in_child=_in_child)
