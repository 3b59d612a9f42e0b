"""In a backlog, a tick reads its due jobs first. It must not write over what it did since."""

from contextlib import closing

import pytest

from tests.scheduler.support import at, fake, ran, work
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.engine import Engine
from whenabouts.engine.settings import Settings
from whenabouts.rules.instants import DAY, HOUR, MINUTE


@pytest.fixture
def scheduler(monkeypatch):
    """It ticks as on PostgreSQL, and one result makes a backlog."""
    monkeypatch.setattr("whenabouts.store.sql.Sql.write_ahead", 1)
    with closing(fake(workers=1)) as scheduler:
        yield scheduler


def test_a_due_child_keeps_the_slot_that_its_parent_gives_it_in_the_same_tick(scheduler):
    scheduler.add("parent", every="1h", call=work)
    scheduler.add("child", follows="parent", delay="1h", call=work)
    scheduler.advance("4h")
    assert ran(scheduler.history("child")) == [at(f"2027-01-04T0{hour}:00") for hour in (2, 3, 4)]


def test_a_due_job_loses_the_claim_of_a_process_that_is_found_dead_in_the_same_tick(scheduler):
    context = scheduler._context
    clock, loader = context.handle.clock, CallableLoader(context.runner, None)
    dead, alive = (
        Engine(context.handle, Settings(lease=lease), loader, context.report)
        for lease in (MINUTE, DAY)
    )
    scheduler.add("job", every="1h", on_crash="fail", command="true")
    scheduler.add("other", once="in 1h", grace="1d", command="true")
    clock.run_until(clock.now() + HOUR)
    assert [task.attempt.job for task in dead.tick([], 1).claimed] == ["job"]
    (other,) = alive.tick([], 1).claimed
    other.perform(context.runner, clock)
    clock.run_until(clock.now() + HOUR)
    (task,) = alive.tick([other], 1).claimed
    assert (task.attempt.job, task.slot) == ("job", clock.now())
