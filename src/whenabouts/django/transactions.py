"""Making a write commit or roll back with Django's transaction on the default database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.db import Error, connection, transaction

from whenabouts.errors import WhenaboutsError
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade

if TYPE_CHECKING:
    from whenabouts.scheduler.scratch import ScratchCopy

_STORE_IS_ELSEWHERE = ("using.sqlite", "using.other_database")


@dataclass
class Write:
    """A call to a method of the scheduler, or of `scheduler.tagged(tag)`."""

    method: str
    tag: str | None
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def perform(self, scheduler: Any) -> Any:
        target = scheduler if self.tag is None else scheduler.tagged(self.tag)
        return getattr(target, self.method)(*self.arguments, **self.options)

    def try_on(self, scratch: "ScratchCopy") -> Any:
        scratch.include(self._names(), self.tag)
        return self.perform(scratch.scheduler)

    def _names(self) -> list[object]:
        """The jobs that the write reads: those that it names, and their parents."""
        if self.method == "add_many":
            jobs = [job for job in self.arguments[0] if isinstance(job, Mapping)]
        else:
            jobs = [{"name": next(iter(self.arguments), None), **self.options}]
        return [job.get(key) for job in jobs for key in ("name", "follows") if job.get(key)]


@dataclass
class _Waiting:
    """A write that waits for the commit. Django drops it if its block is rolled back."""

    write: Write
    scheduler: Scheduler
    scratch: "ScratchCopy"
    is_done: bool = False
    is_last_tried: bool = True
    """Whether `scratch` holds this write and no later one."""

    def __post_init__(self) -> None:
        # Django reads this name when it logs a callback that failed.
        self.__qualname__ = f"scheduler.{self.write.method}"

    def __call__(self) -> None:
        if not self.is_done:
            self.is_done = True
            self.write.perform(self.scheduler)


def perform(scheduler: Scheduler, write: Write) -> Any:
    if not _in_transaction():
        return write.perform(scheduler)
    write = Write(write.method, write.tag, _copied(write.arguments), _copied(write.options))
    if connection.vendor == "postgresql":
        try:
            return _perform_joined(scheduler, write)
        except WhenaboutsError as error:
            if error.reason.key not in _STORE_IS_ELSEWHERE:
                raise
    return _perform_on_commit(scheduler, write)


def commit_within_test() -> None:
    """`TestCase` never commits, so there the end of the test's own `atomic()` counts as one."""
    if connection.in_atomic_block and not _in_transaction():
        for waiting in _waiting():
            waiting()


def _in_transaction() -> bool:
    """The blocks that `TestCase` puts round each test do not count."""
    blocks = getattr(connection, "atomic_blocks")  # noqa: B009
    return any(not getattr(block, "_from_testcase", False) for block in blocks)


def _waiting() -> list[_Waiting]:
    callbacks = (entry[1] for entry in connection.run_on_commit)
    return [each for each in callbacks if isinstance(each, _Waiting) and not each.is_done]


def _perform_joined(scheduler: Scheduler, write: Write) -> Any:
    """A failed statement is treated as one of Django's own would be."""
    connection.validate_no_broken_transaction()
    try:
        with connection.wrap_database_errors:
            return write.perform(Facade(scheduler).joined(connection.connection))
    except Error:
        transaction.set_rollback(True)
        raise


def _perform_on_commit(scheduler: Scheduler, write: Write) -> Any:
    """The write is tried on a copy now, so that a mistake is raised inside the transaction."""
    callbacks = (entry[1] for entry in reversed(connection.run_on_commit))
    last = next((each for each in callbacks if isinstance(each, _Waiting)), None)
    if last and last.is_last_tried and not last.is_done and last.scheduler is scheduler:
        scratch = last.scratch
    else:
        # This is the first write, or a savepoint was rolled back and took later ones with it.
        scratch = Facade(scheduler).scratch_copy()
        for earlier in _waiting():
            earlier.write.try_on(scratch)
    provisional = write.try_on(scratch)
    if last:
        last.is_last_tried = False
    # Without `robust`, a failure would make Django drop the transaction's later callbacks.
    transaction.on_commit(_Waiting(write, scheduler, scratch), robust=True)
    return provisional


def _copied(value: Any) -> Any:
    """The caller may change its lists and dicts before the commit. Functions must stay the same."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_copied, value))
    return list(value) if isinstance(value, Iterator) else value
