import pytest

from whenabouts.engine.isolation import CrashIsolation
from whenabouts.rules.instants import DAY, MINUTE, SECOND
from whenabouts.rules.job.state import LiveRun

NOW = 20_000 * DAY


def rerun(key, crashes=2, **fields):
    return LiveRun(key, NOW, 0, NOW, crashes=crashes, **fields)


@pytest.fixture
def busy():
    isolation = CrashIsolation()
    assert isolation.admit(rerun("first"), NOW)
    return isolation


def test_a_second_run_waits_without_staying_due(busy):
    run = rerun("second")
    assert not busy.admit(run, NOW)
    assert run.ready_at == NOW + SECOND


def test_a_run_that_crashed_once_does_not_wait(busy):
    assert busy.admit(rerun("second", crashes=1), NOW)


@pytest.mark.parametrize("limit", ["window_end", "deadline"])
def test_no_run_is_lost_by_waiting(busy, limit):
    assert busy.admit(rerun("second", **{limit: NOW + SECOND}), NOW)


def test_the_wait_ends_after_five_minutes(busy):
    assert not busy.admit(rerun("second"), NOW + 4 * MINUTE)
    assert busy.admit(rerun("second"), NOW + 5 * MINUTE)


def test_a_claim_that_was_rolled_back_holds_up_nothing(busy):
    busy.begin_tick([])
    assert busy.admit(rerun("second"), NOW)
