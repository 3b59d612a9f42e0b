import pytest

from whenabouts import JobNotFound, ScheduleError
from whenabouts.testing import FakeScheduler

NOW = "2027-03-01T00:00Z"


def nothing(**arguments):
    pass


@pytest.fixture
def scheduler(store_url):
    with FakeScheduler(store_url, now=NOW, timezone="UTC") as scheduler:
        for name, tags in {"a": ["c:1", "mail"], "b": "c:1", "c": "c:10", "d": None}.items():
            scheduler.add(name, every="1h", call=nothing, tags=tags)
        yield scheduler


def names(jobs):
    return [job.name for job in jobs]


def ran(records):
    return {record.job for record in records if record.outcome == "succeeded"}


def test_a_tag_is_matched_exactly(scheduler):
    assert names(scheduler.tagged("c:1").jobs()) == ["a", "b"]
    assert names(scheduler.tagged("c:1").jobs(limit=1, offset=1)) == ["b"]
    assert scheduler.tagged("C:1").jobs() == scheduler.tagged("c:%").jobs() == []
    assert scheduler.get("a").tags == ("c:1", "mail")
    scheduler.advance("2h")
    assert ran(scheduler.tagged("c:1").history()) == {"a", "b"}


def test_declaring_again_moves_the_tags(scheduler):
    scheduler.add("a", every="1h", call=nothing, tags="other")
    scheduler.add("b", every="1h", call=nothing)
    assert scheduler.tagged("c:1").jobs() == []
    scheduler.remove("a")
    scheduler.add("a", every="1h", call=nothing, kwargs={"tags": ["other"]})
    assert scheduler.tagged("other").jobs() == []
    assert scheduler.get("a").tags == ()


def test_a_change_counts_the_jobs_that_it_changed(scheduler):
    tagged = scheduler.tagged("c:1")
    assert (tagged.pause(), tagged.pause()) == (2, 0)
    assert ran(scheduler.advance("1h")) == {"c", "d"}
    scheduler.cancel("a")
    assert (tagged.resume(), tagged.pause(), tagged.cancel(), tagged.cancel()) == (1, 1, 1, 0)
    assert (tagged.remove(), tagged.remove()) == (2, 0)
    assert names(scheduler.jobs()) == ["c", "d"]
    assert scheduler.history("a")


def test_a_tag_is_paused_for_a_time_or_for_good(scheduler):
    for bad in ("soon", "2020-01-01"):
        with pytest.raises(ScheduleError):
            scheduler.tagged("c:1").pause(bad)
    assert scheduler.tagged("c:1").pause("90m") == 2
    assert scheduler.tagged("mail").pause() == 1
    assert ran(scheduler.advance("1h")) == {"c", "d"}
    assert ran(scheduler.advance("1h")) == {"b", "c", "d"}


def test_a_tag_may_hold_a_chain_and_a_manual_job(scheduler):
    scheduler.add("child", follows="a", call=nothing, tags="mail")
    scheduler.add("by hand", manual=True, call=nothing, tags="mail")
    scheduler.add("outside", follows="a", call=nothing, remove_after="1h")
    tagged = scheduler.tagged("mail")
    assert (tagged.pause(), tagged.resume(), tagged.remove(purge=True)) == (2, 2, 3)
    scheduler.advance("2h")
    assert names(scheduler.jobs()) == ["b", "c", "d"]


def test_reading_a_tag_costs_the_same_among_many_other_jobs(tmp_path):
    def steps(scheduler):
        counted = []
        with scheduler._context.reading() as work:
            connection = work.transaction.sql._connection
        connection.set_progress_handler(lambda: counted.append(1), 1)
        assert len(scheduler.tagged("t").jobs()) == len(scheduler.tagged("t").history()) == 1
        connection.set_progress_handler(None, 1)
        return len(counted)

    with FakeScheduler(tmp_path / "jobs.db", now=NOW) as scheduler:
        scheduler.add("x", once="in 1m", call=nothing, tags="t")
        scheduler.advance("2m")
        alone = steps(scheduler)
        job = {"once": "in 1m", "call": nothing, "tags": "other"}
        scheduler.add_many({"name": f"job {n}", **job} for n in range(1_000))
        scheduler.advance("2m")
        assert 0 < steps(scheduler) < 1.5 * alone


def test_a_job_that_refuses_is_passed_over(scheduler):
    with scheduler._context.handle.store.write() as transaction:
        transaction.sql.run("UPDATE whenabouts_jobs SET min_format = 99 WHERE name = 'a'")
    assert scheduler.tagged("c:1").pause() == scheduler.tagged("c:1").remove() == 1
    assert names(scheduler.jobs(status="active")) == ["a", "c", "d"]


@pytest.mark.parametrize("tags", ["", [" "], [1], ["x" * 201], list(map(str, range(101)))])
def test_bad_tags_are_refused(tags):
    with pytest.raises(ScheduleError, match="tags"):
        FakeScheduler().add("x", every="1h", call=nothing, tags=tags)


def test_no_tags_never_mean_all_jobs(scheduler):
    for request in (
        lambda: scheduler.tagged(None),
        lambda: scheduler.add_absence("2027-03-01", tags=[]),
        lambda: FakeScheduler(tags=[]),
    ):
        with pytest.raises(ScheduleError, match="tag"):
            request()


def test_a_process_with_tags_runs_only_those_jobs(scheduler, store_url):
    with FakeScheduler(store_url, now=NOW, tags=["mail", "c:10"]) as other:
        other.pause("b")
        assert {record.job for record in other.advance("2h")} == {"a", "c"}
        other.run(until_idle=True)
        assert other.get("a").runnable
        assert "only other tags" in other.get("d").message
        assert "only other tags" in repr(other.explain("d"))


def test_an_absence_covers_the_jobs_that_get_its_tag_later(scheduler):
    absence = scheduler.add_absence("2027-03-01", tags="c:1")
    assert (absence.jobs, absence.tags) == ((), ("c:1",))
    scheduler.add("e", every="1h", call=nothing, tags="c:1")
    scheduler.add("b", every="1h", call=nothing)
    assert scheduler.preview("e", count=1)[0].at.day == 2
    assert scheduler.explain("e", "2027-03-01T01:00Z").decision == "skip_absent"
    assert ran(scheduler.advance("3h")) == {"b", "c", "d"}
    assert ran(scheduler.advance("1d")) == {"a", "b", "c", "d", "e"}


def test_purge_erases_only_the_history_of_its_jobs(scheduler):
    scheduler.advance("2h")
    assert scheduler.tagged("c:1").remove(purge=True) == 2
    scheduler.remove("c")
    assert {record.job for record in scheduler.history()} == {"c", "d"}
    assert scheduler.remove("c", purge=True).reason == "removed"
    assert {record.job for record in scheduler.history()} == {"d"}
    with pytest.raises(JobNotFound):
        scheduler.remove("c", purge=True)


def test_purge_erases_the_record_of_an_attempt_that_was_running(scheduler):
    scheduler.add("x", once="2027-03-01T00:05Z", call=lambda: scheduler.remove("x", purge=True))
    assert scheduler.advance("10m") == []
    scheduler.add("x", once="2027-03-01T00:15Z", call=nothing)
    scheduler.advance("10m")
    scheduler.remove("x")
    assert len(scheduler.history("x")) == 1


@pytest.mark.parametrize(
    ("options", "records"),
    [({"keep_history": "100d"}, 0), ({"keep_history": "101d"}, 1), ({}, 1)],
)
def test_remove_after_erases_history_that_was_to_be_kept_no_longer(store_url, options, records):
    scheduler = FakeScheduler(store_url)
    scheduler.add("x", once="now", call=nothing, remove_after="100d", **options)
    assert len(scheduler.advance("99d")) == 1
    assert len(scheduler.advance("2d")) == records
    assert scheduler.jobs() == []
    scheduler.close()


def test_remove_after_counts_from_completion(scheduler):
    scheduler.add("x", once="2027-03-01T01:00Z", call=nothing, remove_after="1h", tags="t")
    scheduler.add("y", every="1h", call=nothing, remove_after="1m", tags="t")
    scheduler.add("z", every="1h", call=nothing, remove_after="1m", tags="t")
    scheduler.pause("z")
    scheduler.advance("119m")
    assert scheduler.get("x").status == "completed"
    scheduler.advance("1m")
    assert names(scheduler.tagged("t").jobs()) == ["y", "z"]
    assert len(scheduler.history("x")) == 1
    scheduler.cancel("y")
    scheduler.downtime("1h")
    scheduler.advance("0s")
    assert names(scheduler.tagged("t").jobs()) == ["z"]


def test_a_job_that_came_back_is_not_removed(scheduler):
    scheduler.add("x", every="1h", max_runs=1, call=nothing, remove_after="1d")
    scheduler.advance("2h")
    scheduler.add("x", every="1h", call=nothing, remove_after="1d")
    scheduler.advance("2d")
    assert scheduler.get("x").status == "active"


@pytest.mark.parametrize("table", ["[jobs.x]", "[defaults]"])
def test_remove_after_is_refused_where_the_job_would_be_declared_afresh(table, tmp_path):
    text = '[defaults]\n[jobs.x]\nevery = "1h"\ncommand = "true"\n'
    (tmp_path / "jobs.toml").write_text(text.replace(table, f'{table}\nremove_after = "1d"'))
    with pytest.raises(ScheduleError, match="afresh"):
        FakeScheduler().apply(tmp_path / "jobs.toml")
    with pytest.raises(ScheduleError, match="afresh"):
        FakeScheduler().job(every="1h", remove_after="1d")(nothing)
