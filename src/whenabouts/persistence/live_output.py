"""Reading where claimed runs are running, and what they have printed so far."""

from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.rules.job.state import LiveRun
from whenabouts.rules.output import KeptOutput
from whenabouts.rules.presence import claimant, process_label
from whenabouts.store.base import Transaction


class SoFar(NamedTuple):
    process: str | None
    output: str | None


def attempt_id(key: str, claim: str | None) -> str:
    """A rerun after a crash repeats the key and the attempt's number, but never the claim."""
    return f"{claim}/{key}"


def read_so_far(transaction: Transaction, runs: Sequence[LiveRun]) -> list[SoFar]:
    """One for each run, in two statements."""
    if not runs:
        return []
    attempts = [attempt_id(run.key, run.claim) for run in runs]
    owners = [claimant(run.claim or "") for run in runs]
    pieces = transaction.live_output.pieces(attempts)
    labels = {
        process.id: process_label(process.host, process.pid)
        for process in transaction.processes.with_ids(list(set(owners)))
    }
    return [
        SoFar(labels.get(owner), _joined(pieces[attempt]) if attempt in pieces else None)
        for attempt, owner in zip(attempts, owners, strict=True)
    ]


def _joined(pieces: list[str]) -> str:
    """Only the first piece can have a part dropped."""
    kept = KeptOutput.read(pieces[0])
    kept.add("".join(pieces[1:]))
    return kept.text()
