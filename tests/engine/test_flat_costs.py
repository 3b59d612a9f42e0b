"""What one job costs the others, counted in statements and decoded runs."""

import logging
from contextlib import contextmanager

import pytest

from whenabouts.persistence import unit_of_work
from whenabouts.rules.job import attempts, firing
from whenabouts.rules.job.queues import KEPT_A_LANE
from whenabouts.store.postgres.dialect import PostgresSql
from whenabouts.store.sqlite.dialect import SqliteSql
from whenabouts.testing import FakeScheduler

calls = []


def work(label=None):
    calls.append(label)


def fail():
    raise RuntimeError("no")


@pytest.fixture
def fake(store_url):
    calls.clear()
    scheduler = FakeScheduler(store_url, now="2027-01-04T00:00:00Z", timezone="UTC")
    yield scheduler
    scheduler.close()


@contextmanager
def counting(owners, *names):
    """Yields a list with the result of each call."""
    results = []

    def counted(real):
        def call(*arguments, **options):
            results.append(real(*arguments, **options))
            return results[-1]

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner in owners:
            for name in names:
                patch.setattr(owner, name, counted(getattr(owner, name)))
        yield results


def statements():
    return counting([SqliteSql, PostgresSql], "rows", "run", "insert", "update")


def rows_read(results):
    return sum(len(result) for result in results if isinstance(result, list))


def queued_rows(fake):
    with fake._context.reading() as unit:
        return unit.transaction.sql.value("SELECT count(*) FROM whenabouts_queued_runs")


@pytest.mark.parametrize("close", ["pause", "absence"])
def test_skips_take_the_same_statements_for_five_jobs_as_for_a_hundred(fake, close):
    def cost(first, last):
        names = [f"job-{number}" for number in range(first, last)]
        fake.add_many({"name": name, "cron": "*/5 * * * * *", "call": work} for name in names)
        for name in names:
            fake.pause(name) if close == "pause" else fake.add_absence("2027-01-04", jobs=name)
        fake.sleep("10s")
        with statements() as sent:
            fake.sleep("10s")
        return len(sent)

    assert cost(0, 5) == cost(5, 100)
    (record,) = fake.history("job-0")
    assert (record.slot.second, record.last_slot.second) == (5, 40)


def test_a_tick_passes_over_paused_and_absent_jobs(fake):
    fake.add_many({"name": name, "every": "1s", "call": work} for name in ("paused", "absent"))
    fake.pause("paused")
    fake.add_absence("2027-01-04", "2027-01-05", jobs="absent")
    fake.sleep("2s")
    assert fake._engine.wake_at == 1_799_193_600 * 10**6  # The midnight at which the absence ends.
    fake.remove_absence(fake.absences()[0].id)
    fake.sleep("1s")
    assert len(calls) == 1


@pytest.mark.parametrize("kind", ["missing module", "closure"])
def test_jobs_that_cannot_run_here_cost_a_run_nothing(fake, store_url, kind, caplog):
    def cost(first, last):
        other = FakeScheduler(store_url, now=fake.now, timezone="UTC")
        call = "no_such_module:run" if kind == "missing module" else lambda: None
        other.add_many({"name": f"x{n}", "every": "1s", "call": call} for n in range(first, last))
        other.close()
        fake.sleep("2s")
        with statements() as sent:
            fake.sleep("3s")
        return len(sent), rows_read(sent)

    fake.add("pulse", every="1s", call=work)
    assert cost(0, 5) == cost(5, 2_500)
    assert len(calls) == 10
    warnings = [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert len(warnings) == 1


def test_a_job_on_a_wait_list_is_run_by_the_process_that_can(fake, store_url):
    owner = FakeScheduler(store_url, now=fake.now, timezone="UTC")
    owner.add("closure", every="1m", call=lambda: calls.append("ran"))
    fake.sleep("3m")
    assert not fake.get("closure").runnable
    owner.downtime("3m")
    owner.sleep("1m")
    owner.close()
    assert calls == ["ran", "ran"]


def test_a_process_does_not_import_what_another_queue_waits_for(fake, store_url, caplog):
    other = FakeScheduler(store_url, now=fake.now, timezone="UTC", queues="gpu")
    other.add("train", every="1m", call="no_such_module:run", queue="gpu")
    other.sleep("1m")
    other.close()
    assert "no_such_module" in caplog.text
    caplog.clear()
    fake.sleep("2m")
    assert "no_such_module" not in caplog.text


def pile_up_triggers(fake, runs):
    fake.add("job", once="2030-01-01T00:00", call=work, if_exists="replace")
    for _ in range(runs):
        fake.trigger("job")
    fake.sleep("0s")


def pile_up_a_backlog(fake, runs):
    options = {"every": "1m", "catch_up": "all", "call": work}
    fake.add("job", **options, if_exists="replace")
    fake.downtime(f"{runs}m")
    fake.add("job", **options, kwargs={"label": "edited"})
    fake.sleep("0s")


def pile_up_retries(fake, runs):
    policy = {"overlap": "allow", "attempts": 2, "backoff": "1h", "max_runs": runs}
    fake.add("job", every="1s", call=fail, **policy, if_exists="replace")
    fake.sleep("2h")


@pytest.mark.parametrize("pile_up", [pile_up_triggers, pile_up_a_backlog, pile_up_retries])
def test_no_save_writes_more_than_a_few_of_the_waiting_runs(fake, pile_up):
    runs = 4 * KEPT_A_LANE
    with counting([unit_of_work], "state_text") as states:
        pile_up(fake, runs)
    assert max(state.count("-") for state in states) <= 2 * KEPT_A_LANE + 2
    history = fake.history("job", limit=0)
    tries = 2 if pile_up is pile_up_retries else 1
    assert (
        len({(r.key, r.attempt) for r in history if r.started_at}) == len(history) == runs * tries
    )
    first_attempts = [record.slot for record in history if record.attempt == 1]
    assert first_attempts == sorted(first_attempts, reverse=True)
    assert queued_rows(fake) == 0


def test_requests_see_the_queued_runs(fake):
    options = {"every": "1m", "catch_up": "all", "max_runs": 105, "call": work}
    fake.add("job", **options)
    fake.downtime("100m")
    fake.add("job", **options, kwargs={"label": "edited"})
    assert queued_rows(fake) == 100 - KEPT_A_LANE
    assert len(fake.preview("job")) == 5
    assert fake.explain("job", "2027-01-04T01:30").decision == "waiting"
    fake.cancel("job")
    assert queued_rows(fake) == 0
    assert fake.history("job")[0].last_slot == fake.now


@pytest.mark.parametrize("rule", ["can_fire", "end_run"])
def test_a_fault_in_a_rule_is_logged_and_the_job_is_tried_again(fake, monkeypatch, caplog, rule):
    fake.add("job", every="1h", call=work)
    monkeypatch.setattr("whenabouts.engine.faults._logged_at", {})
    with monkeypatch.context() as patch:
        patch.setattr(firing if rule == "can_fire" else attempts, rule, lambda *a: None.typo)
        fake.sleep("1h 20s")
    (logged,) = [record for record in caplog.records if record.exc_info]
    assert "typo" in str(logged.exc_info[1])
    assert [record.outcome for record in fake.advance("10s")] == ["succeeded"]
    assert (fake.get("job").status, len(calls)) == ("active", 1)
