"""Chains on a timeline: which jobs are in one, and the order of their lanes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from whenabouts.context import find_row, load
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.preview import stored_ancestors
from whenabouts.store.rows import JobRow

_MAX_JOBS_OF_A_CHAIN = 500


def chain_rows(work: UnitOfWork, name: str, limit: int, offset: int) -> list[JobRow]:
    """A page of the whole chain that the job is in, from its head."""
    job = load(work, find_row(work, name)).job
    head = (job, *stored_ancestors(work, job))[-1].name
    parent_of: dict[str, str | None] = {head: None}
    level = [head]
    while level and (room := _MAX_JOBS_OF_A_CHAIN - len(parent_of)):
        children = work.transaction.jobs.parents_by_child(level, room)
        level = [child for child in children if child not in parent_of]
        parent_of.update(children)
    names = list(depths_in_order(parent_of))[offset : offset + limit]
    rows = {row.name: row for row in work.transaction.jobs.named(names)}
    return [rows[name] for name in names]


def depths_in_order(parent_of: Mapping[str, str | None]) -> dict[str, int]:
    """Each job after its parent, with how many of its ancestors stand above it."""
    children = defaultdict(list)
    for name, parent in parent_of.items():
        children[parent if parent in parent_of else None].append(name)

    def below(parent: str | None, depth: int) -> Iterator[tuple[str, int]]:
        for name in children[parent]:
            yield name, depth
            yield from below(name, depth + 1)

    depths = dict(below(None, 0))
    # Damaged rows can form a cycle, which has no head.
    return depths | {name: 0 for name in parent_of if name not in depths}
