"""`scheduler.tagged(tag)`: the jobs that have one tag."""

from collections.abc import Callable

from whenabouts import log
from whenabouts.context import SchedulerContext
from whenabouts.operations import tagged
from whenabouts.options.parse.values import read_name
from whenabouts.options.problems import read_named
from whenabouts.queries.arguments import StatusName, When
from whenabouts.queries.history import read_history
from whenabouts.queries.jobs import list_jobs
from whenabouts.records import Job, Record
from whenabouts.scheduler.configuring import Length


class Tagged:
    """Each call is one transaction, on the jobs that have the tag at that moment.

    A change passes over the jobs that refuse it, and returns the number that it changed.
    """

    def __init__(self, ready: Callable[[], SchedulerContext], tag: str) -> None:
        self._ready = ready
        self._tag = read_named("tag", tag, read_name)

    def jobs(
        self,
        *,
        status: StatusName | None = None,
        search: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> list[Job]:
        """In order of name. `search` is a part of the name; a limit of 0 means no limit."""
        return list_jobs(self._ready(), status, search, limit, offset, self._tag)

    def history(
        self, *, failed: bool = False, since: When | Length | None = None, limit: int = 50
    ) -> list[Record]:
        """Newest first, one record for each attempt. A limit of 0 means no limit."""
        return read_history(self._ready(), None, failed, since, limit, self._tag)

    def pause(self, until: When | Length | None = None) -> int:
        """With `until`, a time or a length of time, the jobs then resume by themselves."""
        return _count(tagged.pause(self._ready(), self._tag, until))

    def resume(self) -> int:
        """Does not catch up, and does not revive a completed job."""
        return _count(tagged.resume(self._ready(), self._tag))

    def cancel(self) -> int:
        """Complete the jobs. Running attempts finish; waiting slots and retries are dropped."""
        return _count(tagged.cancel(self._ready(), self._tag))

    def remove(self, *, purge: bool = False) -> int:
        """Delete the jobs. Their history stays, unless `purge` erases it."""
        return _count(tagged.remove(self._ready(), self._tag, purge))


def _count(changed: tagged.Changed) -> int:
    for warning in changed.warnings:
        log.warn(warning)
    return changed.jobs
