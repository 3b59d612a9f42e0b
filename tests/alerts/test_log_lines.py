import logging
import threading

import pytest

from tests.engine.support import PAIR, fake, idle
from whenabouts import Scheduler
from whenabouts.alerts import log_thread
from whenabouts.log import logger
from whenabouts.rules.absences import Absences


@pytest.fixture
def handler_free(caplog):
    """No line is written until this is set."""
    free = threading.Event()

    class Blocking(logging.Handler):
        def emit(self, record):
            if threading.current_thread() is not threading.main_thread():
                free.wait(60)

    caplog.set_level(logging.INFO, "whenabouts")
    logger.addHandler(handler := Blocking())
    yield free
    free.set()
    logger.removeHandler(handler)


def test_a_blocked_handler_stalls_no_job_and_loses_no_line(handler_free, caplog):
    ran = threading.Semaphore(0)
    scheduler = Scheduler(":memory:", timezone="UTC")
    scheduler.add("job", cron="* * * * * *", call=lambda: ran.release())
    scheduler.start()
    assert all(ran.acquire(timeout=20) for _ in range(3))
    handler_free.set()
    scheduler.stop()
    slots = [record.entry.slot for record in caplog.records if hasattr(record, "entry")]
    assert slots == sorted(slots)
    assert len(slots) == len(scheduler.history("job")) >= 3
    assert caplog.records[-1].msg.key == "log.stopped"
    scheduler.close()


def test_lines_past_the_limit_are_counted(handler_free, caplog, monkeypatch):
    monkeypatch.setattr(log_thread, "_MAX_WAITING", 5)
    with log_thread.logging_in_background():
        for _ in range(20):
            logger.info("line")
        handler_free.set()
    *lines, last = caplog.records
    assert len(lines) + last.msg.fields["count"] == 20


@pytest.mark.parametrize("calendar", ["every day", "weekdays"])
@pytest.mark.parametrize(
    "cadence",
    [
        {"daily": "09:00..10:00"},
        {"cron": "0 9 * * *"},
        {"every": "6h"},
        {"random": "5h..7h"},
        {"once": "2027-01-04T09:00:00Z"},
        PAIR,
    ],
    ids=lambda cadence: next(iter(cadence)),
)
def test_the_length_of_a_freeze_costs_no_steps(cadence, calendar, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "whenabouts")
    covering, steps = Absences.covering, []
    monkeypatch.setattr(Absences, "covering", lambda *given: steps.append(1) or covering(*given))

    def cost(last):
        scheduler = fake()
        scheduler.add("job", call=idle, calendar=calendar, **cadence)
        scheduler.add_absence("2027-01-04", last)
        steps.clear()
        caplog.clear()
        scheduler.advance("2d")
        (job,) = scheduler.jobs()
        assert any(hasattr(record, "entry") for record in caplog.records)
        if "random" not in cadence and "once" not in cadence:
            assert str(job.next_run.date()) > last
            assert str(job.next_run.date()) in caplog.records[-1].getMessage()
        scheduler.close()
        return len(steps)

    # Both are Mondays.
    assert 0 < cost("2099-01-05") == cost("2027-02-01") < 200
