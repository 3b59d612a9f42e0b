from contextlib import closing
from datetime import date
from itertools import pairwise

import pytest

from whenabouts import Run, ScheduleError
from whenabouts.testing import FakeScheduler

NOW = "2027-03-10T12:00Z"  # A Wednesday.
NIGHTLY = {"cron": "0 2 * * *"}


@pytest.fixture
def scheduler(store_url):
    with closing(FakeScheduler(store_url, now=NOW, timezone="UTC")) as made:
        yield made


def declare(scheduler, work=lambda run: None, **options):
    """Returns the list to which each attempt adds its `Run`."""
    runs = []

    def call(run: Run):
        runs.append(run)
        work(run)

    scheduler.add("j", call=call, **options)
    return runs


def days(items):
    return [(item.slot if hasattr(item, "slot") else item.at).day for item in items]


def test_it_runs_what_failed_or_was_missed_under_the_slots_own_keys(scheduler):
    def fail_once(run):
        assert (run.slot.day, run.attempt) != (12, 1)

    runs = declare(scheduler, fail_once, **NIGHTLY, grace="1h")
    scheduler.advance("2d")
    scheduler.downtime("2d")
    assert days(scheduler.backfill("j", "2027-03-11..2027-03-20", dry_run=True)) == [12, 13, 14]
    assert days(scheduler.backfill("j", date(2027, 3, 11), date(2027, 3, 20))) == [12, 13, 14]
    assert scheduler.backfill("j", "2027-03-11..2027-03-20") == []
    history = scheduler.advance("1s")
    assert days(runs) == [11, 12, 12, 13, 14]
    assert [run.attempt for run in runs] == [1, 1, 2, 1, 1]
    assert runs[1].key == runs[2].key
    assert len({run.key for run in runs}) == 4
    assert [record.manual for record in history[:3]] == [True] * 3
    assert scheduler.backfill("j", "2027-03-11..2027-03-20") == []
    assert scheduler.get("j").run_count == 2


def test_a_dry_run_queues_nothing(scheduler):
    runs = declare(scheduler, **NIGHTLY)
    assert days(scheduler.backfill("j", "2027-03-01", dry_run=True)) == [1]
    scheduler.advance("1h")
    assert runs == []


def test_days_off_absences_and_dates_outside_the_jobs_own_do_not_count(scheduler):
    declare(scheduler, daily="09:00..11:00", calendar="weekdays", not_before="2027-03-02")
    scheduler.add_absence("2027-03-04")
    assert days(scheduler.backfill("j", "2027-02-01..2027-03-31")) == [2, 3, 5, 8, 9, 10]


def test_an_interval_reaches_back_before_the_job_in_step_with_its_slots(scheduler):
    declare(scheduler, every="7h")
    assert [slot.at.hour for slot in scheduler.backfill("j", "2027-03-09")] == [1, 8, 15, 22]


def test_a_night_range_belongs_to_the_date_on_which_it_opens(scheduler):
    declare(scheduler, daily="23:59..03:00", seed="a")
    assert days(scheduler.backfill("j", "2027-03-01..2027-03-02")) == [2, 3]


def test_a_pair_runs_both_halves_in_order(scheduler):
    runs = declare(scheduler, checkin="09:00..09:30", checkout="17:00..17:30")
    scheduler.backfill("j", "2027-03-09..2027-03-10")
    scheduler.advance("1s")
    assert [(run.slot.day, run.kind) for run in runs] == [
        (9, "checkin"),
        (9, "checkout"),
        (10, "checkin"),
    ]


@pytest.mark.parametrize("if_exists", ["update", "replace"])
def test_a_success_counts_after_the_job_is_drawn_anew(scheduler, if_exists):
    declare(scheduler, daily="01:00..02:00")
    scheduler.advance("2d")
    declare(scheduler, daily="05:00..06:00", if_exists=if_exists)
    assert days(scheduler.backfill("j", "2027-03-10..2027-03-12")) == [10]


@pytest.mark.parametrize("catch_up", ["latest", "all"])
def test_slots_that_the_schedule_will_still_run_are_left_to_it(scheduler, catch_up):
    runs = declare(scheduler, **NIGHTLY, catch_up=catch_up, grace="unlimited")
    scheduler.downtime("3d")
    slots = scheduler.backfill("j", "2027-03-11..2027-03-13")
    assert days(slots) == ([11, 12] if catch_up == "latest" else [])
    scheduler.advance("1s")
    assert sorted(days(runs)) == [11, 12, 13]


def test_slots_go_one_at_a_time_through_retries_even_if_overlap_is_allowed(scheduler):
    def slow_and_flaky(run):
        scheduler.sleep("1m")
        assert run.attempt == 2

    runs = declare(scheduler, slow_and_flaky, **NIGHTLY, overlap="allow", attempts=2)
    scheduler.backfill("j", "2027-03-01..2027-03-03")
    records = scheduler.advance("1h")[::-1]
    assert days(runs) == [1, 1, 2, 2, 3, 3]
    assert all(a.finished_at <= b.started_at for a, b in pairwise(records))


def test_long_backfills_merge_survive_a_restart_and_let_a_trigger_pass(scheduler):
    runs = declare(scheduler, cron="0 * * * *")
    later = scheduler.backfill("j", "2027-03-04..2027-03-06")
    scheduler.downtime("1m")
    earlier = scheduler.backfill("j", "2027-03-01..2027-03-05")
    scheduler.trigger("j")
    assert "Slots left: 144, from 2027-03-01" in str(scheduler.explain("j").details)
    scheduler.advance("1s")
    assert runs[0].slot.day == 10
    assert [run.slot for run in runs[1:]] == [slot.at for slot in earlier + later]


def test_the_jobs_row_stays_small_however_many_slots_wait(scheduler):
    declare(scheduler, cron="* * * * *")
    assert len(scheduler.backfill("j", "2027-03-01..2027-03-03")) == 4320
    with scheduler._context.reading() as work:
        assert len(work.transaction.jobs.named(["j"])[0].state) < 10_000


def test_dates_whose_history_may_be_pruned_need_force(scheduler, monkeypatch):
    for module in ("engine.pruner", "operations.backfill"):
        monkeypatch.setattr(f"whenabouts.{module}.HISTORY_ALWAYS_KEPT", 3)
    declare(scheduler, **NIGHTLY, keep_history="2d")
    assert len(scheduler.advance("6d")) == 3
    assert scheduler.backfill("j", "2027-03-14..2027-03-16") == []
    for keep in ("2d", "unlimited"):
        declare(scheduler, **NIGHTLY, keep_history=keep)
        with pytest.raises(ScheduleError, match="may have been pruned"):
            scheduler.backfill("j", "2027-03-13")
    assert days(scheduler.backfill("j", "2027-03-13", force=True)) == [13]


def test_during_an_absence_it_needs_force(scheduler):
    runs = declare(scheduler, **NIGHTLY)
    scheduler.add_absence("2027-03-10")
    with pytest.raises(ScheduleError, match="is in an absence"):
        scheduler.backfill("j", "2027-03-01")
    scheduler.backfill("j", "2027-03-01", force=True)
    scheduler.advance("1s")
    assert days(runs) == [1]


@pytest.mark.parametrize(
    ("options", "dates", "problem"),
    [
        ({"random": "1h..2h"}, "2027-03-01", "no slots to backfill"),
        ({"once": "2027-04-01T00:00"}, "2027-03-01", "no slots to backfill"),
        (NIGHTLY, "2027-03-02..2027-03-01", "earlier one first"),
        (NIGHTLY, "soon", "date"),
        ({"every": "1s"}, "2020-01-01..2027-03-01", "fewer days"),
    ],
)
def test_refusals(options, dates, problem):
    scheduler = FakeScheduler(now=NOW, timezone="UTC")
    declare(scheduler, **options)
    with pytest.raises(ScheduleError, match=problem):
        scheduler.backfill("j", dates)


def test_stop_ends_it_and_what_was_dropped_can_be_backfilled_again(scheduler):
    def stop_in_the_third(run):
        if run.slot.hour == 2:
            scheduler.stop_run("j")
            raise RuntimeError("stopped")

    runs = declare(scheduler, stop_in_the_third, cron="0 * * * *", attempts=2)
    scheduler.backfill("j", "2027-03-01..2027-03-03")
    scheduler.advance("10m")
    assert len(runs) == 3
    assert len(scheduler.backfill("j", "2027-03-01..2027-03-03", dry_run=True)) == 70


def test_explain_knows_a_backfilled_slot_from_before_the_job_was_made(scheduler):
    declare(scheduler, **NIGHTLY)
    scheduler.backfill("j", "2027-03-01")
    scheduler.advance("1s")
    for at in ("2027-03-01", "2027-03-01T02:00"):
        assert scheduler.explain("j", at).decision == "succeeded"


def test_a_day_rule_that_counts_from_a_date_reaches_back_to_not_before(scheduler):
    declare(scheduler, daily="09:00", on_days="every 3 days", not_before="2027-03-01")
    assert days(scheduler.backfill("j", "2027-02-01..2027-03-09")) == [1, 4, 7]
