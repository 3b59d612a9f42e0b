"""Letting the jobs of a group start in turn.

A due job whose turn has not come goes on one wait list that all groups share. Whatever may change
a group's turns leaves a wake-up, on which a tick takes the next jobs off that list.
"""

from collections.abc import Collection, Sequence

from whenabouts.persistence.groups import read_groups
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.groups import MAX_TURNS, Waiter, turns
from whenabouts.rules.instants import SECOND
from whenabouts.store.rows import JobRow
from whenabouts.store.tables.groups import Wake

_WAKES_A_TICK = 100
_WAKES_A_RUN = 2
"""One from its claim and one from its end. Taking fewer would fall behind in a burst."""
# Some changes leave no wake-up, such as the death of the only process that could run a job.
_LOOK_AGAIN_AFTER = 10 * SECOND
_ROW_HELD_PAUSE = SECOND // 10
_PASS_OVER_AFTER = SECOND
"""A tick or a request holds a job for less, and must not change its group's order."""


class LockedJobs:
    """Jobs that were locked when their turn came, as by an application's open transaction."""

    def __init__(self) -> None:
        self._since: dict[int, int] = {}

    def note(self, ids: Collection[int], now: int) -> None:
        self._since = dict.fromkeys(ids, now) | self._since

    def to_pass_over(self, work: UnitOfWork) -> set[int]:
        """Those that have stayed locked for so long that their groups go on without them."""
        if self._since:
            jobs, ids = work.transaction.jobs, list(self._since)
            locked = jobs.revisions(ids).keys() - jobs.lock_revisions(ids).keys()
            self._since = {job_id: self._since[job_id] for job_id in locked}
        cutoff = work.context.now - _PASS_OVER_AFTER
        return {job_id for job_id, since in self._since.items() if since <= cutoff}


def wake_groups(work: UnitOfWork, room: int, locked: LockedJobs) -> bool:
    """Take the jobs whose turn has come off the wait list. True if any group was looked at.

    `room` is how many runs the tick may claim.
    """
    table, now = work.transaction.groups, work.context.now
    names = table.lock_available(table.due_wakes(now, max(_WAKES_A_TICK, _WAKES_A_RUN * room)))
    if not names:
        return False
    # Before reading, so that a change that the reading misses keeps its wake-up.
    table.delete_wakes(names)
    waiting = table.with_waiting_jobs(names)
    if not waiting:
        return True
    passed_over = locked.to_pass_over(work)
    groups = read_groups(work.transaction, waiting, now, passed_over=passed_over)
    decided = {name: turns(group, now) for name, group in groups.items()}
    ids = [waiter.id for found in decided.values() for waiter in found.may_start]
    held = table.stop_waiting(ids) if ids else set()
    locked.note(held, now)
    wakes = []
    for name, found in decided.items():
        at = now + (_PASS_OVER_AFTER if passed_over else _LOOK_AGAIN_AFTER)
        if any(waiter.id in held for waiter in found.may_start):
            at = now + _ROW_HELD_PAUSE
        elif found.until:
            at = min(at, found.until) if found.may_start else found.until
        wakes.append(Wake(name, at))
    table.add_wakes(wakes)
    return True


class GroupTurns:
    """Which jobs of a batch may start a run. Their groups stay locked until the commit."""

    def __init__(self, work: UnitOfWork, rows: Sequence[JobRow], locked: LockedJobs) -> None:
        self._work, now = work, work.context.now
        names = work.transaction.groups.lock_available(
            {row.group_name for row in rows if row.group_name}
        )
        passed_over = locked.to_pass_over(work)
        groups = read_groups(work.transaction, names, now, rows, passed_over) if names else {}
        self.may_start = {
            waiter.id for group in groups.values() for waiter in turns(group, now).may_start
        }
        self.crowded: dict[str, Waiter] = {
            name: group.waiters[-1]
            for name, group in groups.items()
            if len(group.waiters) == MAX_TURNS
        }
        """The groups with more due jobs than one tick can start, each with the last that it can."""

    def move_to_wait_list(self, rows: Sequence[JobRow]) -> list[JobRow]:
        """Move those that are far back in a crowded group, and return the others.

        They are not fired, which would cost far more. The thread that records skips does it later.
        """
        far_back, others = [], []
        for row in rows:
            last = self.crowded.get(row.group_name or "")
            if last and (row.wake_at or 0, row.id) > (last.due_at, last.id):
                far_back.append(row)
            else:
                others.append(row)
        if far_back:
            self._work.wait_for_groups(far_back)
        return others
