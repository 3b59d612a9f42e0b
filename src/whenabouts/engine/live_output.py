"""Storing what this process's running attempts have printed, outside the tick."""

from collections.abc import Iterable
from typing import NamedTuple

from whenabouts.engine.tasks import Task
from whenabouts.persistence.live_output import attempt_id
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.rules.instants import SECOND
from whenabouts.rules.output import LAST_BYTES
from whenabouts.store.tables.live_output import Piece

WRITE_EVERY = 1.0
_MIN_AGE = SECOND // 2
"""An attempt that ends sooner costs no write."""
MAX_PIECES = 300


class _Stored(NamedTuple):
    end: int = 0
    """The position up to which the output is stored."""
    pieces: int = 0
    first_piece_end: int = 0


class LiveOutputWriter:
    """It appends only what is new. Now and then it replaces an attempt's pieces with one."""

    def __init__(self, handle: StoreHandle) -> None:
        self._handle = handle
        self._stored: dict[str, _Stored] = {}

    def write(self, tasks: Iterable[Task]) -> None:
        """One transaction at most. The output of attempts that are not in `tasks` is deleted."""
        now, pieces, replaced = self._handle.clock.now(), [], []
        stored: dict[str, _Stored] = {}
        for task in tasks:
            if not (output := task.attempt.output) or not output.size:
                continue
            attempt = attempt_id(task.attempt.key, task.claim)
            if attempt not in self._stored and abs(now - (task.started_at or now)) < _MIN_AGE:
                continue
            before = stored[attempt] = self._stored.get(attempt, _Stored())
            if output.size == before.end:
                continue
            text, end = output.read(before.end)
            if 0 < before.pieces < MAX_PIECES and end - before.first_piece_end <= LAST_BYTES:
                stored[attempt] = before._replace(end=end, pieces=before.pieces + 1)
            else:
                text, end = output.read()
                stored[attempt] = _Stored(end, 1, end)
                replaced.append(attempt)
            pieces.append(Piece(attempt, task.attempt.job, text))
        deleted = [*replaced, *(self._stored.keys() - stored.keys())]
        if not (pieces or deleted):
            return
        # A write that raises may still have committed, so the next one must replace its pieces.
        self._stored |= {piece.attempt: _Stored() for piece in pieces}
        with self._handle.store.write() as transaction:
            if deleted:
                transaction.live_output.delete(deleted)
            if pieces:
                transaction.live_output.add(pieces)
        self._stored = stored
