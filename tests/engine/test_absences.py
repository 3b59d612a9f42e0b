from datetime import date

import pytest

from whenabouts import JobNotFound, ScheduleError
from whenabouts.testing import FakeScheduler


@pytest.fixture
def fake():
    return FakeScheduler(now="2027-03-01T00:00", seed="absences", timezone="Europe/Berlin")


def nothing():
    pass


def fails():
    raise RuntimeError("down")


def story(records):
    return [(record.slot.day, record.reason or record.outcome) for record in reversed(records)]


def test_both_ends_are_included_and_the_skip_gives_the_kind_and_note(fake):
    fake.add("job", daily="12:00", call=nothing)
    fake.add_absence("2027-03-02..2027-03-03", kind="Sick leave", note="flu")
    history = fake.advance("4d")
    assert story(history) == [
        (1, "succeeded"),
        (2, "skip_absent"),
        (3, "skip_absent"),
        (4, "succeeded"),
    ]
    assert history[1].message == "sick leave from 2027-03-02 to 2027-03-03; flu"


def test_it_covers_the_named_jobs_or_else_all_and_later_ones(fake):
    for name in ("named", "other"):
        fake.add(name, daily="12:00", call=nothing)
    fake.add_absence("2027-03-01", jobs="named")
    fake.add_absence(date(2027, 3, 2))
    fake.add("later", daily="12:00", call=nothing)
    assert {job.name: job.next_run.day for job in fake.jobs()} == {
        "named": 3,
        "other": 1,
        "later": 1,
    }
    ran = {(r.job, r.slot.day) for r in fake.advance("2d") if r.outcome == "succeeded"}
    assert ran == {("other", 1), ("later", 1)}


def test_its_days_are_those_of_each_jobs_zone(fake):
    for zone in ("Pacific/Auckland", "America/Los_Angeles"):
        fake.add(zone, cron="0 20 * * *", timezone="UTC", call=nothing)
        fake.add(zone, cron="0 8 * * *", timezone=zone, call=nothing)
    fake.add_absence("2027-03-03")
    skipped = {r.job: r.slot.day for r in fake.advance("5d") if r.reason == "skip_absent"}
    assert skipped == {"Pacific/Auckland": 2, "America/Los_Angeles": 3}


def test_it_is_looked_at_before_a_retry(fake):
    fake.add("job", daily="12:00", call=fails, attempts=3, backoff="1h")
    fake.advance("12h30m")
    fake.add_absence("2027-03-01")
    assert story(fake.advance("6h")) == [(1, "failed"), (1, "skip_absent")]


def test_a_slot_missed_before_a_freeze_is_not_caught_up_during_it(fake):
    fake.add("job", cron="0 12 1 * *", call=nothing)
    fake.add_absence("2027-03-02..2027-03-05", kind="freeze")
    fake.downtime("2d")
    assert story(fake.advance("1h")) == [(1, "skip_absent")]


def test_a_check_in_that_started_keeps_its_check_out(fake):
    fake.add("day", session="9h", call=nothing)
    fake.advance("12h")
    fake.add_absence("2027-03-01", "2027-03-02")
    assert story(fake.advance("36h")) == [(1, "succeeded")] * 2 + [(2, "skip_absent")] * 2


def test_an_absent_day_uses_no_place_under_the_cap(fake):
    fake.add("day", session="9h", max_runs=1, call=nothing)
    fake.add_absence("2027-03-01")
    fake.advance("12h")
    assert fake.get("day").next_run.day == 2
    assert story(fake.advance("3d")) == [(1, "skip_absent")] * 2 + [(2, "succeeded")] * 2


def test_removing_it_lets_the_job_run_again(fake):
    fake.add("job", daily="12:00", call=nothing)
    absence = fake.add_absence("2027-03-01..2027-03-31")
    fake.advance("1d")
    assert fake.absences() == [absence] == [fake.remove_absence(absence.id)]
    assert story(fake.advance("1d")) == [(1, "skip_absent"), (2, "succeeded")]
    assert fake.add_absence("2027-04-01").id != absence.id


def test_a_manual_run_needs_force(fake):
    fake.add("job", daily="12:00", call=nothing)
    fake.add_absence("2027-03-01")
    with pytest.raises(ScheduleError, match="force=True"):
        fake.trigger("job")
    fake.trigger("job", force=True)
    assert [record.outcome for record in fake.advance("1s")] == ["succeeded"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"first": "2027-03-05..2027-03-01"}, ScheduleError, "earlier date first"),
        ({"first": "03/04/2027"}, ScheduleError, "03/04/2027"),
        ({"first": "2027-03-01", "kind": "vacaton"}, ScheduleError, "vacation"),
        ({"first": "2027-03-01", "jobs": []}, ScheduleError, "empty"),
        ({"first": "2027-03-01", "jobs": ["nobody"]}, JobNotFound, "nobody"),
    ],
)
def test_a_bad_absence_is_refused_and_not_stored(fake, arguments, error, words):
    with pytest.raises(error, match=words):
        fake.add_absence(**arguments)
    assert fake.absences() == []
