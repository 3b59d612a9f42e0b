"""Linking children to their parents when jobs are declared."""

from collections.abc import Mapping, Sequence

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import nearest, shown
from whenabouts.persistence.chains import is_over
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job.chains import cycle_in
from whenabouts.store.rows import DELETED

_NAMES_COMPARED = 2_000


def link(work: UnitOfWork, written: Sequence[str], new_links: Mapping[str, str]) -> None:
    """Call it once the jobs are `written`. `new_links` has each new child's parent."""
    chains = work.transaction.chains
    # A job may be back under a name that children still follow.
    changed = set(chains.with_children(written)) if written else set()
    parents = {*changed, *new_links.values()}
    if not parents:
        return
    found = work.transaction.jobs.named(list(parents), lock=True)
    rows = [row for row in found if row.status != DELETED]
    known = {row.name for row in rows}
    for child, parent in new_links.items():
        if parent not in known:
            raise _unknown_parent(work, child, parent)
    _refuse_cycle(work, new_links)
    chains.mark_parents(list(parents))
    for parent, number in chains.last_numbers(list({*new_links.values()})).items():
        chains.start_new_children(parent, number)
    for row in rows:
        if row.name in changed or is_over(row):
            work.tell_children(row.name, is_over(row))


def _unknown_parent(work: UnitOfWork, child: str, parent: str) -> ScheduleError:
    names = [row.name for row in work.transaction.jobs.page(None, None, _NAMES_COMPARED, 0)]
    problem = Message("chain.unknown_parent", parent=shown(parent))
    for close in nearest(parent, [name for name in names if name != child])[:1]:
        problem = Message("chain.unknown_parent_but", parent=shown(parent), nearest=shown(close))
    return ScheduleError(Message("job.about", job=child, problem=problem))


def _refuse_cycle(work: UnitOfWork, new_links: Mapping[str, str]) -> None:
    parent_of = dict(new_links)
    unread = {*parent_of.values()} - parent_of.keys()
    # Two transactions could each make half of a cycle, but only by linking a job with children.
    lock = bool(unread and work.transaction.chains.with_children(list(new_links)))
    while unread:
        rows = work.transaction.jobs.named(list(unread), lock)
        found = {row.name: row.parent for row in rows if row.parent and row.status != DELETED}
        parent_of |= found
        unread = {*found.values()} - parent_of.keys()
    if cycle := cycle_in(parent_of):
        problem = Message("chain.cycle", jobs=" → ".join(cycle))
        raise ScheduleError(Message("job.about", job=cycle[0], problem=problem))
