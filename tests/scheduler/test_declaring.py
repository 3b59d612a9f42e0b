import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.calendars.support import ics
from tests.scheduler.support import at, fake, moments, other_work, ran, work
from whenabouts import Schedule, ScheduleError
from whenabouts.messages import use_language
from whenabouts.testing import FakeScheduler

CADENCES = [
    {"cron": "0 9 * * *", "jitter": "3h"},
    {"every": "7h"},
    {"random": "5h..9h"},
    {"daily": "10:00..16:00"},
    {"session": "9h"},
]


@pytest.fixture
def scheduler():
    return fake(seed="s")


@pytest.mark.parametrize("options", CADENCES)
def test_an_unchanged_job_changes_in_nothing(scheduler, options):
    scheduler.add("job", call=work, **options)
    history, job = scheduler.advance("36h"), scheduler.get("job")
    assert scheduler.add("job", call=work, **options) == job
    scheduler.pause("job")
    paused = scheduler.get("job")
    assert scheduler.add("job", call=work, **options) == paused
    assert set(history) <= set(scheduler.history())


@pytest.mark.parametrize("options", CADENCES)
@pytest.mark.parametrize(
    "change", [{"call": other_work}, {"attempts": 2}, {"max_runs": 99}, {"calendar": "weekdays"}]
)
def test_a_change_that_allows_the_next_slot_keeps_it_with_count_and_history(options, change):
    scheduler = fake()
    scheduler.add("job", call=work, **options)
    history, old = scheduler.advance("36h"), scheduler.get("job")
    new = scheduler.add("job", **{"call": work, **options, **change})
    assert (new.next_run, new.run_count) == (old.next_run, old.run_count)
    assert scheduler.history() == history


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"daily": "10:00..16:00"}, {"daily": "09:00..17:00"}),
        ({"random": "5h..9h"}, {"random": "1h..3d"}),
        ({"session": "9h"}, {"session": "530m", "checkin": "07:00..09:00"}),
        ({"cron": "0 9 * * *", "jitter": "1h"}, {"cron": "0 9,21 * * *", "jitter": "2h"}),
    ],
)
def test_a_wider_schedule_keeps_the_next_slot(scheduler, old, new):
    drawn = scheduler.add("job", call=work, **old).next_run
    assert scheduler.add("job", call=work, **new).next_run == drawn
    assert ran(scheduler.advance("1d"))[0] == drawn


def test_a_change_keeps_a_pause_and_moves_a_slot_that_it_forbids(scheduler):
    scheduler.add("job", call=work, daily="10:00..16:00")
    scheduler.pause("job")
    assert scheduler.add("job", call=work, daily="18:00").status == "paused"
    assert scheduler.resume("job").next_run == at("2027-01-04T18:00")


def test_a_change_keeps_the_slots_that_are_already_due(scheduler):
    scheduler.add("job", call=work, every="1h", catch_up="all")
    scheduler.downtime("3h")
    scheduler.add("job", call=work, daily="18:00", catch_up="all")
    assert [slot.hour for slot in ran(scheduler.advance("20h"))] == [1, 2, 3, 18]


def test_an_owed_checkout_outlives_a_change_of_cadence(scheduler):
    scheduler.add("job", call=work, session="9h")
    _, check_out = moments(scheduler.preview(count=2))
    scheduler.advance("12h")
    scheduler.add("job", call=work, cron="0 9 1 * *")
    newest = scheduler.advance("12h")[0]
    assert (newest.slot, newest.kind, newest.outcome) == (check_out, "checkout", "succeeded")


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(
    st.integers(1, 3),
    st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9), st.sampled_from("ab")), max_size=10),
)
def test_no_edits_give_a_day_more_draws_than_it_should_have(times, edits):
    scheduler = fake()
    for opens, hours, seed in edits:
        scheduler.add("job", call=work, daily=f"{opens}:00..{opens + 3}:00", times=times, seed=seed)
        scheduler.advance(f"{hours}h")
    history = scheduler.history(limit=0)
    assert all(count <= times for count in Counter(r.slot.date() for r in history).values())
    assert len({record.key for record in history}) == len(history)


@pytest.mark.parametrize(
    ("ended", "reason", "lifted"),
    [
        ({"every": "1h", "max_runs": 2}, "max_runs", {"max_runs": 3}),
        ({"random": "1h..2h", "max_runs": 2}, "max_runs", {"max_runs": 3}),
        ({"daily": "09:00", "not_after": "2027-01-04"}, "deadline", {"not_after": "2027-01-07"}),
        ({"once": "2027-01-04T09:00"}, "exhausted", {"once": "2027-01-08T09:00"}),
    ],
)
def test_a_completed_job_returns_only_if_the_change_lifts_what_ended_it(
    scheduler, ended, reason, lifted
):
    scheduler.add("job", call=work, **ended)
    history, job = scheduler.advance("3d"), scheduler.get("job")
    assert job.reason == reason
    for change in ({}, {"attempts": 2}):
        with pytest.raises(ScheduleError, match="will not run"):
            scheduler.add("job", call=work, **ended, **change)
    assert scheduler.get("job") == job
    assert scheduler.add("job", call=work, **{**ended, **lifted}).status == "active"
    assert len(scheduler.advance("3d")) == len(history) + 1


def test_a_cancelled_job_needs_replacing_which_gives_a_fresh_count_and_keys(scheduler):
    options = {"call": work, "once": "2027-01-04T00:00"}
    scheduler.add("once", **options)
    scheduler.add("job", call=work, every="1h")
    scheduler.advance("2h")
    scheduler.cancel("job")
    with pytest.raises(ScheduleError, match="cancelled"):
        scheduler.add("job", call=work, every="2h")
    job = scheduler.add("job", call=work, every="1h", if_exists="replace")
    assert (job.status, job.run_count, len(scheduler.history("job"))) == ("active", 0, 2)
    scheduler.add("once", grace="1d", if_exists="replace", **options)
    scheduler.advance("1s")
    second, first = scheduler.history("once")
    assert (second.slot, second.key == first.key) == (first.slot, False)


def test_a_job_keeps_the_zone_that_it_was_first_stored_with(tmp_path):
    job = fake(tmp_path / "db", timezone="Asia/Tokyo").add("job", call=work, daily="12:00")
    assert fake(tmp_path / "db", timezone=None).add("job", call=work, daily="12:00") == job


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "bad", "every": "90"},
        {"name": "bad", "once": "2020-01-01T00:00"},
        {"name": "taken", "every": "1h", "if_exists": "error"},
        {"name": "bad", "every": "1h", "if_exists": "ignore"},
        {"name": "new", "every": "1h"},
        {"every": "1h"},
    ],
)
def test_add_many_stores_all_or_nothing(scheduler, bad):
    before = scheduler.add_many({"name": n, "call": work, "every": "1h"} for n in ("old", "taken"))
    scheduler.downtime("3h")
    good = [{"name": "old", "every": "2h"}, {"name": "new", "schedule": Schedule(every="1h")}]
    with pytest.raises(ScheduleError):
        scheduler.add_many({**job, "call": work} for job in [*good, bad])
    assert (scheduler.jobs(), scheduler.history()) == (before, [])


@pytest.mark.slow
def test_a_refusal_at_the_end_of_thousands_of_jobs_stores_none(scheduler):
    jobs = [{"name": f"job-{n}", "call": work, "every": "1h"} for n in range(2100)]
    with pytest.raises(ScheduleError):
        scheduler.add_many([*jobs, {"name": "past", "call": work, "once": "2020-01-01T00:00"}])
    assert scheduler.jobs() == []


def test_a_refused_declaration_leaves_the_old_function_in_place(scheduler):
    calls = []
    scheduler.add("job", call=lambda: calls.append("old"), every="1h")
    with pytest.raises(ScheduleError):
        scheduler.add("job", call=lambda: calls.append("new"), once="2020-01-01T00:00")
    scheduler.advance("1h")
    assert calls == ["old"]


def remind(user=0):
    pass


def test_jobs_alike_in_one_call_are_stored_as_if_added_one_by_one():
    jobs = [
        {"name": f" {kind}-{n} ", "call": remind, "kwargs": {"user": n} if n != 2 else {}, **when}
        for kind, when in enumerate(
            [{"every": "1h"}, {"daily": "9:00-17:00"}, {"random": "1s..9h"}]
        )
        for n in range(4)
    ]
    together, singly = (FakeScheduler(now="2027-01-04", seed="s", timezone="UTC") for _ in "ab")
    assert together.add_many(jobs) == [singly.add(**job) for job in jobs]
    assert together.jobs() == singly.jobs()
    keys = [record.key for record in together.advance("1d")]
    assert len(set(keys)) == len(keys) > 100


@pytest.mark.parametrize(
    "change", [{"name": ""}, {"kwargs": {"usr": 1}}, {"kwargs": {"user": {1}}}, {"attempts": True}]
)
def test_a_job_that_is_like_the_one_before_is_still_checked(change):
    fake = FakeScheduler(timezone="UTC")
    job = {"name": "a", "every": "1h", "attempts": 1, "call": remind, "kwargs": {"user": 1}}
    with pytest.raises(ScheduleError):
        fake.add_many([job, job | {"name": "b"} | change])
    assert fake.jobs() == []


@pytest.mark.parametrize("options", CADENCES)
def test_the_records_of_a_batch_show_the_jobs_as_they_were_added(scheduler, options):
    with use_language("ru"):
        added = scheduler.add_many({"name": name, "call": work, **options} for name in "ab")
        as_added = scheduler.jobs()
    scheduler.advance("3d")
    scheduler.pause("a")
    scheduler.remove("b")
    scheduler.close()
    assert added == as_added


@pytest.mark.parametrize(
    "use",
    [
        repr,
        hash,
        asdict,
        replace,
        copy.copy,
        copy.deepcopy,
        lambda job: pickle.loads(pickle.dumps(job)),
    ],
)
def test_an_unread_record_of_a_batch_acts_like_any_other(scheduler, use):
    job, _ = scheduler.add_many({"name": name, "call": work, "every": "1h"} for name in "ab")
    assert not hasattr(job, "next_slot")
    assert use(job) == use(scheduler.get("a"))


def test_the_records_of_a_batch_ignore_a_later_edit_of_their_calendar_file(scheduler, tmp_path):
    file = tmp_path / "leave.ics"
    file.write_text(ics("UID:1 DTSTART;VALUE=DATE:20270104"))
    options = {"call": work, "daily": "09:00", "calendar": {"ics": str(file)}}
    added = scheduler.add_many({"name": name, **options} for name in "ab")
    file.write_text(ics())
    assert scheduler.get("a").next_run == at("2027-01-04T09:00")
    assert [job.next_run for job in added] == [at("2027-01-05T09:00")] * 2


def test_the_records_of_a_batch_can_be_read_from_several_threads(scheduler):
    token = "https://user:hunter2@example.org/"
    actions = [{"call": lambda: None}, {"http": token}] * 100
    added = scheduler.add_many(
        {"name": f"job-{number:03}", "random": "1h..2h", "seed": "hunter2" * 4, **action}
        for number, action in enumerate(actions)
    )
    with ThreadPoolExecutor(4) as threads:
        shown = set(threads.map(repr, [added] * 4))
    assert shown == {repr(scheduler.jobs(limit=0))}
    assert "hunter2" not in shown.pop()
