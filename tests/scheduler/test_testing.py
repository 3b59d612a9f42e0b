"""What `whenabouts.testing` and the type hints give an application's developer."""

import asyncio
import inspect
import sys
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from whenabouts import Run, RunKind, Schedule, ScheduleError, Scheduler, Skip
from whenabouts.options.definitions import OPTIONS, JobOptions
from whenabouts.rules.absences import ABSENCE_KINDS
from whenabouts.rules.statuses import Status
from whenabouts.testing import FakeScheduler, make_run


def fake_at_new_year(**options):
    return FakeScheduler(now="2027-01-01", timezone="Europe/Berlin", **options)


def test_now_is_the_schedulers_clock_and_opens_no_store(tmp_path):
    assert datetime.now(UTC) - timedelta(seconds=1) < Scheduler(tmp_path / "jobs.db").now
    assert list(tmp_path.iterdir()) == []
    assert fake_at_new_year().now == datetime(2026, 12, 31, 23, tzinfo=UTC)


def test_advance_to_runs_up_to_and_including_a_local_time():
    fake = fake_at_new_year()
    fake.add("job", daily="09:00", call=lambda: None)
    assert len(fake.advance_to("2027-01-03 09:00")) == 3
    assert fake.now == datetime(2027, 1, 3, 8, tzinfo=UTC)
    assert len(fake.advance_to(fake.now)) == 3
    with pytest.raises(ScheduleError, match="only moves forward"):
        fake.advance_to("2027-01-02")


def fails():
    raise KeyError("lost")


async def fails_later():
    raise KeyError("lost")


@pytest.mark.parametrize("function", [fails, fails_later])
def test_raise_errors_raises_at_the_time_of_the_failure_and_the_test_can_go_on(function):
    fake = fake_at_new_year(raise_errors=True)
    fake.add("job", once="2027-01-01 09:00", call=function)
    with pytest.raises(KeyError, match="lost"):
        fake.advance("1d")
    assert fake.now == datetime(2027, 1, 1, 8, tzinfo=UTC)
    assert [record.outcome for record in fake.history()] == ["failed"]
    assert len(fake.advance("1d")) == 1


def test_raise_errors_passes_over_what_is_not_a_functions_error():
    def skips():
        raise Skip("no")

    async def overruns():
        await asyncio.sleep(60)

    fake = fake_at_new_year(raise_errors=True)
    fake.add("skips", once="in 1m", call=skips)
    fake.add("exits", once="in 2m", call=lambda: sys.exit(0))
    fake.add("command", once="in 3m", command="exit 1")
    fake.add("overruns", once="in 4m", call=overruns, timeout="1s")
    outcomes = [record.outcome for record in fake.advance("1h")]
    assert outcomes == ["timed_out", "failed", "succeeded", "skipped"]


def test_raise_errors_does_not_fail_a_job_that_sleeps_meanwhile():
    fake = fake_at_new_year(raise_errors=True)
    fake.add("slow", once="in 1m", call=lambda: fake.sleep("10m"))
    fake.add("broken", once="in 5m", call=fails)
    with pytest.raises(KeyError):
        fake.advance("1h")
    outcomes = {record.job: record.outcome for record in fake.history()}
    assert outcomes == {"slow": "succeeded", "broken": "failed"}


def test_make_run_gives_what_it_is_told():
    run = make_run(job="a", slot="2027-01-04 09:00", kind="checkout", attempt=2, key="k")
    assert isinstance(run, Run)
    assert (run.job, run.attempt, run.key, run.cancelled) == ("a", 2, "k", False)
    assert run.kind is RunKind.CHECKOUT
    assert run.slot == run.root_slot == datetime(2027, 1, 4, 9, tzinfo=UTC)


def test_make_runs_key_is_shared_by_the_attempts_of_one_slot():
    assert make_run(slot="2027-01-04").key == make_run(slot="2027-01-04", attempt=2).key
    assert make_run(slot="2027-01-04").key != make_run(slot="2027-01-05").key
    assert make_run().attempt == 1


@pytest.mark.parametrize("bad", [{"attempt": 0}, {"kind": "lunch"}, {"slot": "soon"}, {"job": ""}])
def test_make_run_refuses_a_run_that_could_not_exist(bad):
    with pytest.raises(ScheduleError):
        make_run(**bad)


def literals(hint):
    if get_origin(hint) is Literal:
        return set(get_args(hint))
    return {value for part in get_args(hint) for value in literals(part)}


def test_the_hints_offer_just_the_choices_that_are_accepted():
    hints = get_type_hints(JobOptions)
    for name, option in OPTIONS.items():
        assert literals(hints[name]) == set(option.kind.choices or ()), name
    assert literals(get_type_hints(Scheduler.jobs)["status"]) == set(Status)
    assert literals(get_type_hints(Scheduler.trigger)["kind"]) == set(RunKind)
    assert literals(get_type_hints(Scheduler.add_absence)["kind"]) == set(ABSENCE_KINDS)


def test_every_public_method_has_a_docstring():
    scheduler = Scheduler(":memory:")
    things = [scheduler, scheduler.aio, scheduler.tagged("a"), FakeScheduler(), Schedule, Run]
    assert [
        name
        for thing in things
        for name in dir(thing)
        if not name.startswith("_")
        and inspect.isroutine(method := getattr(thing, name))
        and not method.__doc__
    ] == []
