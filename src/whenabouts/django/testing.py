"""The fake clock, for a Django project's tests."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

from whenabouts.django import scheduler
from whenabouts.django.current import arguments_for_tests, overridden_by
from whenabouts.django.transactions import commit_within_test
from whenabouts.testing import FakeScheduler

__all__ = ["fake_scheduler"]


@contextmanager
def fake_scheduler(**arguments: Any) -> Iterator[FakeScheduler]:
    """Within the block, `scheduler` is a new `FakeScheduler` that has the decorated jobs.

    It takes the arguments of `FakeScheduler`. The zone and the seed default to the project's.
    """
    with closing(FakeScheduler(**{**arguments_for_tests(), **arguments})) as fake:
        fake.around(_committing)
        with overridden_by(fake):
            yield cast(FakeScheduler, scheduler)


@contextmanager
def _committing(run: object) -> Iterator[None]:
    """What a job adds inside its own `atomic()` may fall due within the same `advance`."""
    try:
        yield
    finally:
        commit_within_test()
