"""What groups cost other jobs, and how they meet locks, damage, pruning and `doctor`."""

from contextlib import closing

import pytest

from tests.engine.support import at, fake, idle, scripted, starts
from whenabouts import Scheduler
from whenabouts.queries.problems import Problems
from whenabouts.store.sqlite.dialect import SqliteSql


def add_pairs(s, count):
    """In each group, one job starts at 01:00, and the other waits a day."""
    options = {"call": idle, "once": at("01:00"), "group_rate": "1/day"}
    s.add_many({"name": f"job-{n}", "group": f"g{n // 2}", **options} for n in range(2 * count))


def queries_of(action, monkeypatch):
    sent, rows = [], SqliteSql.rows
    with monkeypatch.context() as patch:
        patch.setattr(SqliteSql, "rows", lambda *given: sent.append(given[1]) or rows(*given))
        action()
    return sent


def test_an_idle_tick_costs_the_same_however_many_groups_wait(monkeypatch):
    sent = []
    for count in (1, 300):
        with fake() as s:
            add_pairs(s, count)
            s.advance("2h")
            assert len(s.history(limit=0)) == count
            sent.append(queries_of(lambda: s.sleep("1h"), monkeypatch))
    assert sent[0] == sent[1]


def test_a_tick_sends_the_same_queries_however_many_groups_are_due(monkeypatch):
    sent = []
    for count in (2, 300):
        with fake() as s:
            add_pairs(s, count)
            go_to_due_time(s)
            sent.append(queries_of(lambda: s._engine.tick([], 600), monkeypatch))
    assert sent[0] == sent[1]


def go_to_due_time(s):
    """Move the clock to 01:00, without the tick that would start the jobs."""
    s.add("first", once=at("00:01"), call=idle)
    s.advance("2m")
    s._clock.run_until(s._clock.now() + 58 * 60_000_000)


@pytest.mark.parametrize(
    ("options", "claimed"),
    [({}, [0, 2, 4]), ({"group_rate": "1/day"}, [0]), ({"on_crash": "fail"}, [0])],
)
def test_which_jobs_of_groups_are_claimed_ahead_of_a_worker(s, options, claimed):
    options = {"call": idle, "once": at("01:00"), **options}
    s.add_many({"name": f"job-{n}", "group": f"g{n // 2}", **options} for n in range(6))
    go_to_due_time(s)
    tasks = s._engine.tick([], 1, ahead=10).claimed
    assert sorted(task.attempt.job for task in tasks) == [f"job-{n}" for n in claimed]


def test_a_claim_that_is_given_back_keeps_its_turn(s):
    s.add_many({"name": name, "group": "g", "call": idle, "once": at("01:00")} for name in "ab")
    go_to_due_time(s)
    unstarted = s._engine.tick([], 0, ahead=10).claimed
    assert [task.attempt.job for task in unstarted] == ["a"]
    assert [task.attempt.job for task in s._engine.tick(unstarted, 8).claimed] == ["a"]


def test_groups_that_are_read_together_each_keep_their_own_rate(s):
    s.add_many(
        {"name": f"{group}-{n}", "group": group, "group_rate": f"{most}/day"}
        | {"call": idle, "once": at(f"0{n + 1}:00")}
        for group, most in {"a": 1, "b": 2, "c": 2, "d": 3}.items()
        for n in range(4)
    )
    s.advance("6h")
    assert sorted(record.job[0] for record in s.history(limit=0)) == list("abbccddd")


def test_jobs_without_a_group_read_no_table_of_groups(s, monkeypatch):
    s.add("job", every="1m", call=idle)
    sent = queries_of(lambda: s.sleep("5m"), monkeypatch)
    assert len(starts(s)) == 5
    assert [query for query in sent if "whenabouts_group" in query] == []


def test_a_crowd_does_not_keep_a_newer_job_from_the_first_tick(s):
    options = {"call": idle, "once": at("01:00"), "group": "g"}
    s.add_many({"name": f"job-{n}", **options} for n in range(2_000))
    s.add("outside", once=at("01:01"), call=idle)
    s.add("first", once=at("00:01"), call=idle)
    s.advance("2m")
    s._clock.run_until(s._clock.now() + 3_600_000_000)
    assert [task.attempt.job for task in s._engine.tick([], 8).claimed] == ["job-0", "outside"]


@pytest.mark.parametrize("held", ["group", "row"])
def test_a_tick_waits_for_no_lock_and_the_job_starts_once_it_is_free(postgres_url, held):
    with fake(postgres_url) as s, closing(Scheduler(postgres_url)) as other:
        add_pairs(s, 1)
        s.add("outside", once=at("01:00", 5), call=idle)
        s.advance("2h")
        s._clock.run_until(s._clock.now() + 23 * 3_600_000_000)
        with other._context.handle.store.write() as transaction:
            if held == "group":
                assert transaction.groups.lock_available(["g0"]) == ["g0"]
            else:
                transaction.jobs.named(["job-1"], lock=True)
            assert [task.attempt.job for task in s._engine.tick([], 8).claimed] == ["outside"]
        s.advance("1s")
        assert len(starts(s, "job-1")) == 1


def test_a_place_is_freed_if_its_job_is_erased_from_the_table(s):
    def erase():
        with s._context.handle.store.write() as transaction:
            transaction.sql.run("DELETE FROM whenabouts_jobs WHERE name = 'long'")

    s.add("long", once=at("01:00"), call=scripted(s, ("20m", erase)), group="g")
    s.add("job", once=at("01:10"), call=idle, group="g")
    s.advance("2h")
    assert at("01:20") <= starts(s)[0] <= at("01:20:10")


def test_starts_are_forgotten_once_no_rate_can_count_them(s):
    s.add("job", every="1d", call=idle, group="g")
    s.advance("40d")
    with s._context.handle.store.read() as transaction:
        assert transaction.sql.value("SELECT count(*) FROM whenabouts_group_starts") == 32


def test_a_job_that_waits_for_its_group_is_not_reported_as_overdue(s):
    add_pairs(s, 1)
    s.advance("5h")
    with s._context.reading() as work:
        assert Problems(work, work.transaction.processes.live()).obstacles == []
