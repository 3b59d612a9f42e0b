"""The tags table: an index from each tag to its jobs. A job's own row also lists its tags."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whenabouts.store.sql import Sql

WITH_TAG = "IN (SELECT job FROM whenabouts_tags WHERE tag = ?)"
"""Follows a column that holds a job's name."""


class _TagRow(NamedTuple):
    tag: str
    job: str


class TagTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def first(self, limit: int) -> list[str]:
        """The tags that are in use, in order."""
        # It steps from tag to tag in the index, where DISTINCT would read a row for every job.
        query = (
            "WITH RECURSIVE found (tag) AS (SELECT min(tag) FROM whenabouts_tags UNION ALL "
            "SELECT (SELECT min(tag) FROM whenabouts_tags WHERE tag > found.tag) FROM found "
            "WHERE found.tag IS NOT NULL) SELECT tag FROM found WHERE tag IS NOT NULL LIMIT ?"
        )
        return self._sql.column(query, [limit])

    def count(self, tag: str) -> int:
        return int(self._sql.value("SELECT count(*) FROM whenabouts_tags WHERE tag = ?", [tag]))

    def unfinished(self, tag: str) -> list[str]:
        """The names of the tag's active and paused jobs."""
        # With a join, the planner might start from the status of every job in the store.
        query = (
            "SELECT job FROM whenabouts_tags WHERE tag = ? AND "
            "(SELECT status FROM whenabouts_jobs WHERE name = job) IN ('active', 'paused')"
        )
        return self._sql.column(query, [tag])

    def replace(self, tags_by_job: Mapping[str, Sequence[str]]) -> None:
        sql = self._sql
        sql.run(
            f"DELETE FROM whenabouts_tags WHERE job {sql.in_list}", [sql.listed([*tags_by_job])]
        )
        rows = [_TagRow(tag, job) for job, tags in tags_by_job.items() for tag in tags]
        sql.insert("whenabouts_tags", _TagRow._fields, rows)
