"""The events that parents have for their children, and the links between the two.

A parent's events are numbered under the lock on its row. Each child's row holds the number of
the last one that it received, so no event is received twice or out of order.
"""

from collections.abc import Sequence
from itertools import chain, starmap
from typing import NamedTuple

from whenabouts.store.rows import JOB_FORMAT
from whenabouts.store.sql import OnePlan, Sql

_PARENTS_SEARCHED = 1_000


class EventRow(NamedTuple):
    parent: str
    number: int
    event: str


class Seen(NamedTuple):
    id: int
    parent_seen: int


class ChainTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add_events(self, rows: Sequence[EventRow]) -> None:
        self._sql.insert("whenabouts_parent_events", EventRow._fields, rows)

    def last_numbers(self, parents: Sequence[str]) -> dict[str, int]:
        """An event is deleted once every child has it, and then the children hold its number."""
        rows = self._sql.rows(
            "SELECT name, (SELECT max(number) FROM whenabouts_parent_events WHERE parent = p.name),"
            " (SELECT max(parent_seen) FROM whenabouts_jobs WHERE parent = p.name) "
            f"FROM whenabouts_jobs AS p WHERE name {self._sql.in_list}",
            [self._sql.listed(parents)],
        )
        return {name: max(written or 0, seen or 0) for name, written, seen in rows}

    def lock_children_behind(self, limit: int) -> list[int]:
        """The newest event's children go first, so a parent of very many delays no other."""
        locking = self._sql.skip_locked.replace("UPDATE", "UPDATE OF child")
        return self._sql.column(
            "SELECT child.id FROM (SELECT parent, max(number) AS newest "
            "FROM whenabouts_parent_events GROUP BY parent "
            f"ORDER BY max(id) DESC LIMIT {_PARENTS_SEARCHED}) AS pending "
            "CROSS JOIN whenabouts_jobs AS child WHERE child.parent = pending.parent "
            f"AND child.parent_seen < pending.newest AND child.min_format <= {JOB_FORMAT} "
            f"LIMIT ? {locking}",
            [limit],
        )

    def events_after(self, places: Sequence[tuple[str, int]], limit: int) -> list[EventRow]:
        """For each parent and number, the next `limit` events."""
        one = (
            "SELECT * FROM (SELECT parent, number, event FROM whenabouts_parent_events "
            f"WHERE parent = ? AND number > ? ORDER BY number LIMIT {limit}) AS one"
        )
        query = " UNION ALL ".join([one] * len(places))
        return list(starmap(EventRow, self._sql.rows(query, list(chain(*places)))))

    def save_seen(self, seen: Sequence[Seen]) -> None:
        self._sql.update("whenabouts_jobs", ["parent_seen"], seen)

    def delete_received(self) -> int:
        return self._sql.run(
            "DELETE FROM whenabouts_parent_events WHERE id IN ("
            "SELECT id FROM whenabouts_parent_events AS e WHERE number <= coalesce("
            "(SELECT min(parent_seen) FROM whenabouts_jobs WHERE parent = e.parent), number) "
            f"{self._sql.skip_locked})"
        )

    def with_children(self, names: Sequence[str]) -> list[str]:
        return self._sql.column(
            OnePlan(
                f"SELECT given.value FROM {self._sql.given_texts} "
                "WHERE (SELECT 1 FROM whenabouts_jobs WHERE parent = given.value LIMIT 1) = 1"
            ),
            [self._sql.listed(names)],
        )

    def children(self, parent: str, limit: int) -> list[str]:
        query = "SELECT name FROM whenabouts_jobs WHERE parent = ? ORDER BY name LIMIT ?"
        return self._sql.column(query, [parent, limit])

    def mark_parents(self, names: Sequence[str]) -> None:
        """The new revision makes a running attempt's tick read the row again, and see the mark."""
        self._sql.run(
            "UPDATE whenabouts_jobs SET has_children = 1, revision = revision + 1 "
            f"WHERE name {self._sql.in_list} AND has_children IS NULL",
            [self._sql.listed(names)],
        )

    def start_new_children(self, parent: str, seen: int) -> None:
        query = "UPDATE whenabouts_jobs SET parent_seen = ? WHERE parent = ?"
        self._sql.run(f"{query} AND parent_seen IS NULL", [seen, parent])
