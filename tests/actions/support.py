import time
from datetime import UTC, datetime

from whenabouts.actions.call.references import reference_of
from whenabouts.actions.context import Attempt
from whenabouts.rules.instants import to_instant

SLOT = datetime(2027, 1, 4, 6, 41, tzinfo=UTC)
TIMEOUT = 30


def attempt(kind=None, key="key-1", rerun=False):
    return Attempt("job", to_instant(SLOT), kind, 2, key, rerun)


def registered(runner, function, **kwargs):
    reference, local = reference_of(function)
    runner.functions.register("job", {"main": function})
    return {"call": reference, "local": local, "kwargs": kwargs}


def call(runner, function, **kwargs):
    return runner.perform(registered(runner, function, **kwargs), attempt())


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
