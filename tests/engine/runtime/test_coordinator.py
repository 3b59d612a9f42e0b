"""How long the coordinator waits between ticks, one step at a time on the fake clock."""

from contextlib import closing

import psycopg
import pytest

from tests.scheduler.support import fake
from whenabouts.engine.runtime.coordinator import Coordinator
from whenabouts.rules.instants import HOUR, MINUTE, SECOND


@pytest.fixture
def scheduler(postgres_url):
    with closing(fake(postgres_url)) as scheduler:
        scheduler.add("job", every="1h", command="true")
        yield scheduler


@pytest.fixture
def step_after(scheduler):
    """Moves the clock and makes one step. Gives the wait that the coordinator then asks for."""
    context = scheduler._context
    coordinator = Coordinator(
        context.handle,
        scheduler._settings,
        context.runner,
        context.report,
        context.alert,
        context.reports.ping_start,
    )

    def step_after(length):
        clock = context.handle.clock
        clock.run_until(clock.now() + length)
        return coordinator._step()

    yield step_after
    coordinator._workers.close()


def test_ticks_with_nothing_due_do_not_make_the_next_slot_late(step_after):
    for _ in range(59):
        step_after(MINUTE)
    assert step_after(MINUTE - SECOND // 1000) == SECOND // 1000


def test_the_pause_grows_while_a_due_job_is_locked(step_after, postgres_url):
    step_after(HOUR - SECOND)
    with psycopg.connect(postgres_url) as application:
        application.execute("SELECT FROM whenabouts_jobs FOR UPDATE")
        waits = [SECOND]
        for _ in range(9):
            waits.append(step_after(waits[-1]))
    assert [wait // 1000 for wait in waits[1:]] == [2, 4, 8, 16, 32, 64, 128, 250, 250]
