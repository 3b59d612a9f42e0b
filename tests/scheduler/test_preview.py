import pytest

from tests.scheduler.support import MONDAY, at, fake, moments, ran, work
from whenabouts import JobNotFound


def test_preview_merges_jobs_strictly_after_the_moment_and_writes_nothing():
    scheduler = fake()
    scheduler.add("a", call=work, every="2h")
    scheduler.add("b", call=work, every="3h")
    jobs = scheduler.jobs()
    slots = scheduler.preview(after="2027-01-04T02:00", count=2)
    assert [(slot.job, slot.at.hour, slot.exact) for slot in slots] == [
        ("b", 3, True),
        ("a", 4, True),
    ]
    assert (scheduler.jobs(), scheduler.history()) == (jobs, [])
    with pytest.raises(JobNotFound):
        scheduler.preview("c")


def test_only_the_next_slot_of_a_random_job_is_exact():
    scheduler = fake()
    job = scheduler.add("job", call=work, random="1h..3h", max_runs=3)
    slots = scheduler.preview()
    assert [slot.exact for slot in slots] == [True, False, False]
    assert slots[0].at == job.next_run


@pytest.mark.parametrize("options", [{"every": "1h"}, {"daily": "09:00..10:00"}, {"session": "9h"}])
def test_slots_missed_in_downtime_do_not_use_up_the_cap(options):
    scheduler = fake(seed="s")
    scheduler.add("job", call=work, max_runs=3, **options)
    scheduler.downtime("10d 30m")
    now, named = scheduler.now, moments(scheduler.preview())
    assert scheduler.history() == []
    assert named == [slot for slot in ran(scheduler.advance("10d")) if slot > now] != []


def test_a_look_from_the_past_names_what_ran_and_then_what_will():
    scheduler = fake(seed="s")
    scheduler.add("job", call=work, daily="10:00..16:00")
    past = ran(scheduler.advance("2d"))
    assert moments(scheduler.preview(after=MONDAY, count=4)) == past + moments(
        scheduler.preview(count=2)
    )
    scheduler.pause("job")
    assert moments(scheduler.preview(after=MONDAY)) == past


def test_a_look_from_the_past_keeps_a_slot_that_an_edit_kept():
    scheduler = fake(seed="s")
    scheduler.add("job", call=work, daily="10:00..16:00")
    scheduler.advance("1d")
    job = scheduler.add("job", call=work, daily="09:00..17:00")
    assert scheduler.preview(after=MONDAY)[1].at == job.next_run


def test_a_paused_job_shows_its_slots_only_as_skips():
    scheduler = fake()
    scheduler.add("job", call=work, every="1h")
    scheduler.pause("job")
    assert scheduler.preview() == []
    (slot,) = scheduler.preview(skipped=True, count=1)
    assert (slot.at, slot.decision) == (at("2027-01-04T01:00"), "skip_paused")


@pytest.mark.parametrize(("grace", "left"), [("unlimited", 2), ("1m", 3)])
def test_a_random_job_that_is_overdue_shows_examples_of_the_runs_it_has_left(grace, left):
    scheduler = fake()
    scheduler.add("job", call=work, random="1h..2h", max_runs=3, grace=grace)
    scheduler.downtime("10d")
    assert [slot.exact for slot in scheduler.preview()] == [False] * left
