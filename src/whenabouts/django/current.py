"""Which scheduler `whenabouts.django.scheduler` stands for: the real one, or one for tests."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from whenabouts.django.connections import clean_connections
from whenabouts.django.settings import given_arguments, scheduler_arguments
from whenabouts.scheduler import Scheduler

_lock = threading.RLock()
_registrations: list[Callable[[Scheduler], object]] = []
_made: dict[str, Scheduler] = {}
_overrides: list[Scheduler] = []


def current() -> Scheduler:
    if _overrides:
        return _overrides[-1]
    purpose = "tests" if _is_testing() else "real"
    if purpose not in _made:
        with _lock:
            if purpose not in _made:
                arguments = arguments_for_tests() if _is_testing() else scheduler_arguments()
                _made[purpose] = _prepared(Scheduler(**arguments))
    return _made[purpose]


def register(registration: Callable[[Scheduler], object]) -> None:
    """Apply a decorator to each scheduler, including those that are made later for tests."""
    with _lock:
        in_use = current()
        registration(in_use)
        _registrations.append(registration)
        # A module is imported once, so what it declares must outlast the test that imported it.
        for other in (*_overrides, _made.get("tests")):
            if other is not None and other is not in_use:
                registration(other)


@contextmanager
def overridden_by(scheduler: Scheduler) -> Iterator[None]:
    _overrides.append(_prepared(scheduler))
    try:
        yield
    finally:
        _overrides.remove(scheduler)


def arguments_for_tests() -> dict[str, Any]:
    """Without the store and the heartbeat, which belong to production."""
    kept = {key: value for key, value in given_arguments().items() if key in ("timezone", "seed")}
    return {"store": ":memory:", **kept}


def _prepared(scheduler: Scheduler) -> Scheduler:
    scheduler.around(clean_connections)
    for registration in _registrations:
        registration(scheduler)
    return scheduler


def _is_testing() -> bool:
    """Whether `setup_test_environment` is in force, as under `manage.py test` and pytest-django."""
    # `mail.outbox` would be a public sign, but the in-memory mail backend also sets it elsewhere.
    utils = sys.modules.get("django.test.utils")
    return hasattr(getattr(utils, "_TestState", None), "saved_data")
