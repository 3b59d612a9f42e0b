"""The jobs that a job follows, and those that follow it."""

from typing import NamedTuple

from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.jobs import JobPresenter
from whenabouts.queries.timeline.parts import sign_of
from whenabouts.records import Job
from whenabouts.rules.statuses import Outcome
from whenabouts.store.rows import DELETED, JobRow

_MOST_EACH_WAY = 12


class ChainLink(NamedTuple):
    job: Job
    depth: int
    sign: str | None
    """Of its present attempt, or else its newest record."""


class Chain(NamedTuple):
    links: list[ChainLink]
    """Each parent comes before its children. Empty for a job that is in no chain."""
    is_cut: bool


def chain_of(work: UnitOfWork, presenter: JobPresenter, row: JobRow) -> Chain:
    above = [row]
    while above[0].parent and len(above) <= _MOST_EACH_WAY + 1:
        if not (parents := _rows(work, [above[0].parent])):
            break
        above.insert(0, parents[0])
    is_cut = len(above) > _MOST_EACH_WAY + 1
    placed = list(enumerate(above[-_MOST_EACH_WAY - 1 : -1]))
    pending, most = [(len(placed), row)], len(placed) + 1 + _MOST_EACH_WAY
    while pending and len(placed) < most:
        depth, parent = pending.pop()
        placed.append((depth, parent))
        names = work.transaction.chains.children(parent.name, _MOST_EACH_WAY + 1)
        pending += [(depth + 1, child) for child in reversed(_rows(work, names))]
    links = [_link(work, presenter.of_row(each), depth) for depth, each in placed]
    return Chain(links if len(links) > 1 else [], is_cut or bool(pending))


def _rows(work: UnitOfWork, names: list[str]) -> list[JobRow]:
    rows = work.transaction.jobs.named(names) if names else []
    return sorted((row for row in rows if row.status != DELETED), key=lambda row: row.name)


def _link(work: UnitOfWork, job: Job, depth: int) -> ChainLink:
    if job.running:
        return ChainLink(job, depth, Outcome.RUNNING)
    newest = work.transaction.history.results(job.name, 1)
    return ChainLink(job, depth, sign_of(newest[0].outcome, newest[0].reason) if newest else None)
