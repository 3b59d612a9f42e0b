"""The attempt that an action is given, and the result that it returns."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from whenabouts.messages import Message
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.statuses import Outcome

if TYPE_CHECKING:
    from whenabouts.actions.live import LiveOutput

RUN_KEY: ContextVar[str | None] = ContextVar("run_key", default=None)
"""Set for a job's function or coroutine."""


def calling_run_key() -> str | None:
    """The key of the run whose function or command the caller is part of."""
    return RUN_KEY.get() or os.environ.get("WHENABOUTS_KEY")


class Attempt(msgspec.Struct, eq=False):
    """One try at a slot. It holds no lock or event, because one is built for every run."""

    job: str
    slot: int
    kind: RunKind | None
    attempt: int
    key: str
    rerun: bool = False
    series: str | None = None
    """Shared by attempts that must not overlap, and by no others on any store."""
    root_slot: int | None = None
    previous: Callable[[], Record] | None = None
    """Makes the parent's record. Decoding its result is left to the worker that asks for it."""
    output: "LiveOutput | None" = None
    """Set by an action that can print, as it starts."""
    shows_output: bool = False
    """Whether its output is copied to the scheduler's log."""
    cancelled: bool = False
    _stop: Callable[[], object] | None = None

    def cancel(self) -> None:
        """Ask the action to end. Safe from any thread, any number of times."""
        if not self.cancelled:
            self.cancelled = True
            if (stop := self._stop) is not None:
                stop()

    def on_cancel(self, stop: Callable[[], object] | None) -> None:
        """`stop` must not block. It may be called twice, or after the action has ended."""
        # No lock is needed: this and `cancel` each set their own field before reading the
        # other's, so at least one of them calls `stop`.
        self._stop = stop
        if stop is not None and self.cancelled:
            stop()


class Run:
    """The attempt under way. A job's function gets it by annotating a parameter with `Run`."""

    __slots__ = ("_attempt",)

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    @property
    def job(self) -> str:
        """The job's name."""
        return self._attempt.job

    @property
    def slot(self) -> datetime:
        """The moment that the run was due, in UTC."""
        return to_datetime(self._attempt.slot)

    @property
    def root_slot(self) -> datetime:
        """The slot at the head of the chain; `slot` for a run that follows no other."""
        return to_datetime(self._attempt.root_slot or self._attempt.slot)

    @property
    def previous(self) -> Record | None:
        """The record of the parent's run that this one follows, while history holds it."""
        return self._attempt.previous() if self._attempt.previous else None

    @property
    def kind(self) -> RunKind | None:
        """Which half of a pair this is; `None` for other cadences."""
        return self._attempt.kind

    @property
    def attempt(self) -> int:
        """Counts from 1."""
        return self._attempt.attempt

    @property
    def key(self) -> str:
        """The same for every repeat of the slot, so it can guard a side effect."""
        return self._attempt.key

    @property
    def cancelled(self) -> bool:
        """True once the function should return: its time is up, or it or the scheduler stops."""
        return self._attempt.cancelled

    def __repr__(self) -> str:
        return (
            f"Run(job={self.job!r}, slot={self.slot.isoformat()}, kind={self.kind}, "
            f"attempt={self.attempt}, key={self.key!r})"
        )


class ActionResult(NamedTuple):
    outcome: Outcome
    message: Message | None = None
    output: str | None = None
    returned: str | None = None
    """What a function returned, as JSON."""


SUCCEEDED = ActionResult(Outcome.SUCCEEDED)
CANCELLED = ActionResult(Outcome.FAILED, Message("action.cancelled"))
