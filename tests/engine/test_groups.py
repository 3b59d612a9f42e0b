from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from tests.engine.support import at, fake, idle, records, scripted, starts, story
from whenabouts import ScheduleError


@pytest.fixture
def s(store_url):
    with fake(store_url) as scheduler:
        yield scheduler


def add(s, name, clock, *steps, **options):
    s.add(name, once=at(clock), call=scripted(s, *steps), **{"group": "disk", **options})


def all_starts(s):
    return sorted(record.started_at for record in s.history(limit=0) if record.started_at)


def test_the_oldest_slot_goes_first_when_the_place_is_free(s):
    add(s, "young", "01:20", "5m")
    add(s, "old", "01:10", "5m")
    add(s, "long", "01:00", "1h")
    add(s, "outside", "01:30", group=None)
    add(s, "other", "01:30", group="net")
    s.advance("3h")
    assert starts(s, "outside") == starts(s, "other") == [at("01:30")]
    assert starts(s, "old") + starts(s, "young") == [at("02:00"), at("02:05")]
    waits = [records(s, name)[0].group_wait for name in ("long", "old", "young")]
    assert waits == [None, 50 * 60, 45 * 60]


def test_each_job_has_its_own_limit_and_none_passes_an_older_one(s):
    add(s, "first", "01:00", "1h", group_limit=2)
    add(s, "second", "01:10", "5m", group_limit=2)
    add(s, "alone", "01:20")
    add(s, "third", "01:30", group_limit=2)
    s.advance("3h")
    assert starts(s, "second") == [at("01:10")]
    assert starts(s, "alone") == starts(s, "third") == [at("02:00")]


def test_a_window_that_closes_names_the_job_that_held_the_place(s):
    add(s, "long", "01:00", "1h")
    add(s, "job", "01:10", grace="10m")
    s.advance("3h")
    (record,) = records(s)
    assert (record.reason, record.group_wait) == ("skip_late", 600)
    assert "group disk, where long held the place" in record.message
    assert record.finished_at < at("01:21")


def test_a_newer_slot_replaces_one_that_waits(s):
    add(s, "long", "00:50", "150m")
    s.add("job", every="1h", call=idle, group="disk")
    s.advance("210m")
    assert story(s) == ["01:00-02:00 skip_late", "03:00 succeeded"]
    assert "long held the place" in records(s)[0].message


@pytest.mark.parametrize(("rate", "count", "period"), [("2/m", 2, 60), ("100/day", 100, 86_400)])
def test_a_rate_is_used_in_full_and_never_exceeded(s, rate, count, period):
    options = {"call": idle, "group": "api", "group_rate": rate, "once": at("01:00")}
    s.add_many({"name": f"job-{n}", **options} for n in range(2 * count + 1))
    s.advance("3d")
    rounds = [at("01:00") + timedelta(seconds=n * period) for n in range(3)]
    assert all_starts(s) == [rounds[0]] * count + [rounds[1]] * count + [rounds[2]]


def test_a_rate_slides_and_outlasts_a_restart(s):
    for name, clock in enumerate(["01:00", "01:40", "01:50", "01:55"]):
        add(s, str(name), clock, group_rate="2/h")
    s.advance("111m")
    s.downtime("1m")
    s.advance("2h")
    assert all_starts(s) == [at("01:00"), at("01:40"), at("02:00"), at("02:40")]


def test_a_rate_alone_sets_no_limit(s):
    add(s, "long", "01:00", "1h", group_rate="9/m")
    add(s, "free", "01:10", group_rate="9/m")
    add(s, "limited", "01:20", group_rate="9/m", group_limit=1)
    s.advance("3h")
    assert starts(s, "free") + starts(s, "limited") == [at("01:10"), at("02:00")]


def test_a_retry_frees_the_place_and_counts_towards_the_rate(s):
    add(s, "job", "01:00", RuntimeError(), attempts=2, backoff="10m", group_rate="2/h")
    add(s, "other", "01:05")
    s.advance("3h")
    assert starts(s, "other") + starts(s) == [at("01:05"), at("01:00"), at("02:00")]


def test_a_manual_run_waits_and_explain_names_the_jobs_before_it(s):
    said = []

    def ask():
        said.extend(s.explain(name) for name in ("job", "next"))

    add(s, "long", "01:00", ("20m", lambda: s.trigger("job"), "1m", ask, "39m"))
    add(s, "next", "01:10")
    add(s, "job", "23:00")
    s.advance("3h")
    assert starts(s) == [at("02:00")]
    assert [answer.decision for answer in said] == ["waiting", "waiting"]
    assert said[0].message.endswith("group disk, which is running long; next goes first")
    assert said[1].message.endswith("group disk, which is running long")
    assert ("Group", "disk (group_limit = 1)") in said[1].details


def test_explain_says_when_the_rate_opens_on_a_later_day(s):
    add(s, "first", "01:00", group_rate="1/week")
    add(s, "job", "02:00", group_rate="1/week")
    s.advance("3d")
    message = s.explain("job").message
    assert "rate of 1/7d is used up until 2027-01-11 01:00" in message
    assert "first started last" in message


@pytest.mark.parametrize("request_", ["remove", "pause", "cancel"])
def test_the_next_job_goes_when_the_one_before_it_stops_waiting(s, request_):
    add(s, "first", "01:00")
    add(s, "strict", "01:10", group_rate="1/day")
    add(s, "job", "01:20")
    s.advance("2h")
    getattr(s, request_)("strict")
    s.advance("1h")
    assert starts(s) == [at("02:00")]


@pytest.mark.parametrize("change", ["remove", "regroup"])
def test_an_attempt_keeps_its_place_whatever_happens_to_its_job(s, change):
    def disturb():
        if change == "remove":
            s.remove("long")
        else:
            add(s, "long", "01:00", group="net")

    add(s, "long", "01:00", (disturb, "1h"))
    add(s, "job", "01:10")
    s.advance("3h")
    assert starts(s) == [at("02:00")]


def test_a_job_that_no_process_can_run_holds_nobody_up(s):
    add(s, "elsewhere", "01:00", queue="gpu")
    s.add("missing", once=at("01:00"), call="no_such_module:work", group="disk")
    add(s, "job", "01:10")
    s.advance("2h")
    assert starts(s) == [at("01:10")]


def test_removing_an_absence_leaves_the_order_alone(s):
    absence = s.add_absence("2027-02-01")
    add(s, "long", "01:00", ("30m", lambda: s.remove_absence(absence.id), "30m"))
    add(s, "job", "01:10")
    s.advance("3h")
    assert starts(s) == [at("02:00")]


def test_a_crowd_goes_in_order_and_its_skips_name_the_group(s):
    options = {"call": idle, "group": "api", "group_rate": "1/m", "grace": "150s"}
    s.add_many({"name": f"job-{n}", "once": at("01:00"), **options} for n in range(300))
    s.advance("2h")
    assert [starts(s, f"job-{n}") for n in range(3)] == [[at(f"01:0{n}")] for n in range(3)]
    skips = s.history(limit=0)
    assert sum("waited for the group api" in (r.message or "") for r in skips) == 297


def test_the_runs_of_one_job_obey_its_rate(s):
    s.add("job", every="1d", call=idle, overlap="allow", group="api", group_rate="1/m")
    for _ in range(40):
        s.trigger("job")
    s.run(until_idle=True)
    gaps = [later - earlier for earlier, later in pairwise(all_starts(s))]
    assert gaps == [timedelta(minutes=1)] * 39


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("30/m", "30/m"),
        (" 30 / minute ", "30/m"),
        ("100 per day", "100/d"),
        ("5/10s", "5/10s"),
        ("2 an hour", "2/h"),
        ("3 в час", "3/h"),
    ],
)
def test_rates_as_typed(typed, shown):
    with fake() as s:
        job = s.add("job", every="1h", call=idle, group="api", group_rate=typed)
        assert job.options["group_rate"] == shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"group_limit": 2}, "give the job a group"),
        ({"group_rate": "1/m"}, "give the job a group"),
        ({"group": " "}, "group"),
        ({"group": "g", "group_limit": 0}, "group_limit"),
        ({"group": "g", "group_rate": 30}, '"30/m"'),
        ({"group": "g", "group_rate": "0/m"}, "group_rate"),
        ({"group": "g", "group_rate": "1/fortnight"}, "fortnight"),
        ({"group": "g", "group_rate": "1/32d"}, "31 days"),
    ],
)
def test_refusals(options, words):
    with fake() as s, pytest.raises(ScheduleError, match=words):
        s.add("job", every="1h", call=idle, **options)


def test_a_job_without_the_tag_that_is_served_holds_nobody_up(store_url):
    with fake(store_url) as s:
        s._settings = replace(s._settings, tags=("mine",))
        add(s, "other", "01:00")
        add(s, "job", "01:10", tags="mine")
        s.advance("2h")
        assert (starts(s, "other"), starts(s)) == ([], [at("01:10")])


def test_a_default_limit_goes_only_to_jobs_with_a_group(tmp_path):
    job = 'every = "1h"\ncommand = "true"\n'
    path = tmp_path / "whenabouts.toml"
    path.write_text(f'[defaults]\ngroup_limit = 3\n[jobs.a]\ngroup = "g"\n{job}[jobs.b]\n{job}')
    with fake() as s:
        s.apply(path)
        assert [job.options.get("group_limit") for job in s.jobs()] == [3, None]
