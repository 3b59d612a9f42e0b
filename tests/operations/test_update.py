import json

import pytest

from whenabouts import JobNotFound, ScheduleError
from whenabouts.testing import FakeScheduler

NOW = "2027-03-01T00:00Z"


def nothing(**arguments):
    pass


@pytest.fixture
def scheduler(store_url):
    with FakeScheduler(store_url, now=NOW, timezone="UTC") as scheduler:
        yield scheduler


def stored(scheduler, name="x"):
    with scheduler._context.reading() as work:
        (row,) = work.transaction.jobs.named([name])
    options = {**json.loads(row.schedule), **json.loads(row.policy), **json.loads(row.action)}
    return options | {"seed": row.seed, "source": row.source, "need": row.need}


@pytest.mark.parametrize(
    "options",
    [
        {"daily": "09:00..17:00", "times": 2, "seed": "own", "calendar": "DE-BY", "call": nothing},
        {"once": "in 2h", "command": "curl https://me:pw@example.org", "env": {"KEY": "s3cret"}},
        {"random": "1h..2h", "http": "https://me:pw@example.org", "headers": {"Key": "s3cret"}},
        {"session": "9h", "call": lambda: 1, "on_checkout": lambda: 2, "calendar": "every day"},
        {"session": "any", "command": "in", "cwd": "/", "on_checkout": {"command": "out"}},
        {"when": "every monday at 9am", "command": ["a"], "notify": "json://u:pw@127.0.0.1/"},
        {"cron": "H 2 * * *", "timezone": "Asia/Tokyo", "command": "a", "tags": ["t"]},
    ],
)
def test_only_what_is_named_changes(scheduler, options):
    next_run = scheduler.add("x", **options).next_run
    before = stored(scheduler)
    job = scheduler.update("x", attempts=3)
    assert (job.next_run, job.warnings) == (next_run, ())
    assert stored(scheduler) == before | {"attempts": 3}
    scheduler.update("x", attempts=None)
    assert stored(scheduler) == before


@pytest.mark.parametrize(
    ("old", "changes", "expected"),
    [
        ({"every": "1h", "jitter": "1m"}, {"daily": "09:00"}, {"daily": "09:00"}),
        ({"every": "1h", "jitter": "1m"}, {"every": "2h"}, {"every": "2h", "jitter": "1m"}),
        (
            {"every": "1h", "jitter": "1m"},
            {"cron": "0 * * * *"},
            {"cron": "0 * * * *", "jitter": "1m"},
        ),
        (
            {"session": "8h", "checkout_grace": "1h", "on_checkout": nothing},
            {"every": "1h"},
            {"every": "1h"},
        ),
        (
            {"daily": "09:00..12:00", "times": 2, "on_days": "mon", "max_runs": 9},
            {"when": "every day at 10am"},
            {"when": "every day at 10am", "max_runs": 9},
        ),
    ],
)
def test_another_cadence_takes_the_old_ones_options_with_it(scheduler, old, changes, expected):
    scheduler.add("x", command="a", **old)
    like = scheduler.add("like", command="a", **expected)
    assert scheduler.update("x", **changes).options == like.options


def test_another_action_takes_the_old_ones_options_with_it(scheduler):
    scheduler.add("x", every="1h", command="a", env={"A": "1"}, tags="t", description="d")
    before = stored(scheduler)
    scheduler.update("x", command="b")
    assert stored(scheduler) == before | {"command": "b"}
    calls = []
    job = scheduler.update("x", call=lambda n: calls.append(n), kwargs={"n": 1})
    assert set(job.options) == {"every", "timezone", "call", "kwargs", "tags", "description"}
    scheduler.advance("1h")
    scheduler.update("x", kwargs={"n": 2})
    scheduler.advance("1h")
    assert calls == [1, 2]
    assert scheduler.get("x").run_count == 2


def test_a_job_moves_between_a_schedule_a_chain_and_manual(scheduler):
    scheduler.add("parent", every="1h", call=nothing)
    scheduler.add("x", every="1d", call=nothing, group="disk")
    scheduler.update("x", follows="parent", delay="1m..2m")
    scheduler.advance("60m")
    scheduler.update("x", attempts=2)
    scheduler.advance("10m")
    assert scheduler.get("x").run_count == 1
    with pytest.raises(ScheduleError, match=r"parent → x|x → parent"):
        scheduler.update("parent", follows="x")
    assert scheduler.update("x", manual=True).reason == "manual"
    assert scheduler.update("x", attempts=3).reason == "manual"
    job = scheduler.update("x", every="1h")
    assert (job.status, job.options["group"]) == ("active", "disk")


def test_changing_one_function_of_a_pair_keeps_the_other(scheduler):
    calls = []
    scheduler.add("x", session="8h", call=lambda: calls.append("in"), on_checkout=nothing)
    scheduler.update("x", on_checkout=lambda: calls.append("out"))
    scheduler.advance("1d")
    assert calls == ["in", "out"]


def test_a_files_job_stays_the_files_and_warns(scheduler, tmp_path):
    file = tmp_path / "jobs.toml"
    file.write_text('seed = "s"\n[jobs.x]\ndaily = "09:00..17:00"\ncall = "tasks:work"\n')
    scheduler.apply(file)
    before = stored(scheduler)
    assert scheduler.update("x", attempts=1).warnings == ()
    assert "will undo" in scheduler.update("x", attempts=2).warnings[0]
    assert stored(scheduler) == before | {"attempts": 2}
    with pytest.raises(ScheduleError, match="afresh"):
        scheduler.update("x", remove_after="1d")
    assert scheduler.apply(file).changed == ("x",)
    file.write_text('[jobs.y]\nevery = "1h"\ncommand = "a"\n')
    scheduler.apply(file)
    with pytest.raises(ScheduleError, match="dropped"):
        scheduler.update("x", attempts=2)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"every": None},
        {"atempts": None},
        {"when": "blah"},
        {"once": "2020-01-01", "grace": "1m"},
    ],
)
def test_a_refused_change_changes_nothing(scheduler, changes):
    scheduler.add("x", every="1h", command="a")
    before = stored(scheduler)
    with pytest.raises(ScheduleError):
        scheduler.update("x", **changes)
    with pytest.raises(JobNotFound):
        scheduler.update("y", attempts=2)
    assert stored(scheduler) == before


def test_a_paused_or_cancelled_job_stays_so(scheduler):
    scheduler.add("x", every="1h", command="a")
    scheduler.pause("x")
    assert scheduler.update("x", tags="t").status == "paused"
    scheduler.cancel("x")
    assert "cancelled" in scheduler.update("x", remove_after="1h").warnings[0]
    scheduler.advance("1h")
    assert scheduler.jobs() == []


def test_keep_leaves_a_job_as_it_is_even_when_completed(scheduler):
    scheduler.add("x", once="in 1m", call=nothing)
    scheduler.advance("1h")
    rows = [{"name": name, "every": "1h", "call": nothing, "if_exists": "keep"} for name in "yxz"]
    jobs = scheduler.add_many(rows)
    assert [(job.name, job.status) for job in jobs] == [
        ("y", "active"),
        ("x", "completed"),
        ("z", "active"),
    ]
    assert "once" in scheduler.get("x").options


def test_keep_gives_a_restarted_process_the_jobs_closure(store_url):
    calls = []
    for start in (1, 2):
        with FakeScheduler(store_url, now=NOW) as scheduler:
            scheduler.add("x", every="1h", call=lambda n=start: calls.append(n), if_exists="keep")
            scheduler.add("x", every="1m", command="a", if_exists="keep")
            scheduler.advance(f"{start}h")
    assert calls == [1, 2]


def test_add_many_lists_every_bad_row(scheduler):
    good = {"every": "1h", "command": "a"}
    rows = [{"name": "a", **good}, {"name": "b", "every": "x"}, {}, {"name": "a", **good}]
    with pytest.raises(ScheduleError) as refused:
        scheduler.add_many(rows)
    lines = str(refused.value).splitlines()
    assert [line.split(":")[0] for line in lines[1:]] == ["index 1", "index 2", "index 3"]
    scheduler.add("a", **good)
    late = {"name": "late", **good, "not_after": "2020-01-01"}
    with pytest.raises(ScheduleError, match=r"index 1.*exists.*\nindex 2.*not_after"):
        scheduler.add_many([{"name": "b", **good}, {**rows[0], "if_exists": "error"}, late])
    assert [job.name for job in scheduler.jobs()] == ["a"]


def test_add_many_stops_reading_at_the_cap(scheduler):
    rows = iter([{}] * 100)
    with pytest.raises(ScheduleError, match="first 20 bad rows"):
        scheduler.add_many(rows)
    assert len(list(rows)) == 79
