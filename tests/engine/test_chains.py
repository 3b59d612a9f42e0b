import hmac
from datetime import timedelta

import psycopg
import pytest

from tests.engine.support import at, broken, fake, idle, records, scripted
from whenabouts import Run, Schedule, ScheduleError
from whenabouts.engine.chains import CHILDREN_A_TICK
from whenabouts.rules.draws import drawn_delay
from whenabouts.scheduler.facade import Facade


@pytest.fixture
def s(store_url):
    with fake(store_url) as scheduler:
        yield scheduler


def endings(s, name):
    return [record.reason or record.outcome for record in records(s, name)]


def state(s, name):
    job = s.get(name)
    return job.status, job.reason


def test_a_child_gets_its_parents_record_and_the_root_slot(s):
    seen = []

    def dump():
        s.sleep("5m")
        return {"file": "a.sql"}

    def note(run: Run):
        seen.append((run.slot, run.root_slot, run.previous.job, run.previous.result))
        return 7

    s.add("a", cron="0 2 * * *", call=dump)
    child = s.add("b", follows="a", delay="10m", call=note)
    s.add("c", follows="b", call=note)
    assert (child.status, child.next_run) == ("active", None)
    assert child.message.startswith("it waits for a to succeed")
    s.advance("3h")
    assert seen == [
        (at("02:15"), at("02:00"), "a", {"file": "a.sql"}),
        (at("02:15"), at("02:00"), "b", 7),
    ]


def test_a_command_gets_the_root_slot(s):
    s.add("a", cron="0 2 * * *", call=idle)
    s.add("b", follows="a", delay="1m", command="echo $WHENABOUTS_ROOT_SLOT")
    s.advance("3h")
    assert records(s, "b")[0].output.strip() == "2027-01-04T02:00:00Z"


def add_children(s):
    for outcome in ("succeeded", "failed", "any"):
        s.add(outcome, follows="a", follows_outcome=outcome, call=idle)
    s.add("grandchild", follows="succeeded", call=idle)
    return lambda: [endings(s, name) for name in ("succeeded", "failed", "any", "grandchild")]


RAN, SKIPPED = ["succeeded"], ["skip_upstream"]


def test_a_failure_counts_once_its_retries_are_over(s):
    s.add("a", cron="0 2 * * *", attempts=3, call=broken)
    results = add_children(s)
    s.advance("2h45s")
    assert results() == [[], [], [], []]
    s.advance("1h")
    assert results() == [SKIPPED, RAN, RAN, SKIPPED]
    assert records(s, "grandchild")[0].message.startswith("a failed")


def test_a_retry_that_comes_too_late_is_a_failure(s):
    s.add("a", cron="0 2 * * *", attempts=3, grace="5m", call=broken)
    results = add_children(s)
    s.advance("2h1s")
    s.downtime("1h")
    s.advance("1s")
    assert results() == [SKIPPED, RAN, RAN, SKIPPED]


def test_a_miss_is_passed_down_and_a_planned_skip_is_not(s):
    s.add("a", cron="0 2 * * *", grace="5m", call=idle)
    results = add_children(s)
    s.downtime("3h")
    s.advance("1s")
    assert results() == [SKIPPED, [], SKIPPED, SKIPPED]
    s.pause("a")
    s.advance("2d")
    assert results() == [SKIPPED, [], SKIPPED, SKIPPED]


def test_a_stopped_run_is_no_failure(s):
    s.add("a", cron="0 2 * * *", call=scripted(s, (lambda: s.stop_run("a"), "5s")))
    results = add_children(s)
    s.advance("3h")
    assert endings(s, "a") == ["stopped"]
    assert results() == [SKIPPED, [], RAN, SKIPPED]


def test_slots_queue_in_order_whatever_they_draw(s):
    roots = []

    def slow(run: Run):
        roots.append(run.root_slot)
        s.sleep("3m")

    s.add("a", every="1m", max_runs=50, call=idle)
    s.add("b", follows="a", delay="0s..30m", call=slow)
    s.advance("6h")
    assert roots == [record.slot for record in records(s, "a")]
    assert state(s, "b") == ("completed", "exhausted")


def test_the_delay_is_drawn_as_documented_and_foreseen(s):
    s.add("a", cron="0 2 * * *", call=idle)
    s.add("b", follows="a", delay="5m..30m", seed="example", call=idle)
    s.add("c", follows="b", delay="1m", call=idle)
    foreseen = s.preview("c", count=3)
    s.advance("3d")
    digest = hmac.digest(b"example", b"delay:1799028000000000", "sha256")
    drawn = timedelta(seconds=300 + int.from_bytes(digest) % 1501)
    assert records(s, "b")[0].slot == at("02:00") + drawn
    assert [slot.at for slot in foreseen] == [record.slot for record in records(s, "c")]
    assert not any(slot.exact for slot in foreseen)


def test_a_child_ends_and_returns_with_its_parent(s):
    s.add("a", every="1h", max_runs=1, call=idle)
    s.add("b", follows="a", delay="10m", call=idle)
    s.add("c", follows="b", call=idle)
    s.advance("65m")
    assert state(s, "b") == ("active", None)
    s.advance("1h")
    assert state(s, "b") == state(s, "c") == ("completed", "exhausted")
    s.trigger("a")
    s.advance("1h")
    assert (endings(s, "c"), state(s, "c")) == (RAN * 2, ("completed", "exhausted"))
    s.add("a", every="1h", call=idle)
    s.advance("1s")
    assert state(s, "c") == ("active", None)
    s.remove("a")
    s.advance("1s")
    assert state(s, "c") == ("completed", "exhausted")
    s.cancel("c")
    s.add("a", every="1h", call=idle)
    s.advance("75m")
    assert (endings(s, "b"), endings(s, "c")) == (RAN * 3, RAN * 2)


def test_a_child_added_during_its_parents_run_follows_that_run_only(s):
    def add_child():
        s.add("b", follows="a", call=idle)

    s.add("a", every="1h", call=scripted(s, (), add_child))
    s.advance("150m")
    assert [record.slot for record in records(s, "b")] == [at("02:00")]


def test_a_child_keeps_to_its_cap_and_dates(s):
    s.add("a", every="1h", call=idle)
    s.add("capped", follows="a", max_runs=2, call=idle)
    s.add("dated", follows="a", not_before=at("01:30"), not_after=at("03:30"), call=idle)
    s.advance("6h")
    assert (endings(s, "capped"), state(s, "capped")) == (RAN * 2, ("completed", "max_runs"))
    assert (endings(s, "dated"), state(s, "dated")) == (RAN * 2, ("completed", "deadline"))


def test_a_replayed_child_follows_the_same_run(s):
    seen = []

    def note(run: Run):
        seen.append((run.root_slot, run.previous.key))
        raise RuntimeError

    s.add("a", cron="0 2 * * *", call=idle)
    s.add("b", follows="a", delay="1m", call=note)
    s.advance("3h")
    s.replay("b")
    s.advance("1s")
    assert seen == [(at("02:00"), records(s, "a")[0].key)] * 2


def test_a_slot_skipped_upstream_is_replayed_only_when_it_is_named(s):
    s.add("a", cron="0 2 * * *", call=broken)
    s.add("b", follows="a", call=idle)
    s.advance("3h")
    key = records(s, "b")[0].key
    with pytest.raises(ScheduleError, match=f"replay that job.*{key}"):
        s.replay("b")
    s.replay("b", key)
    s.advance("1s")
    assert endings(s, "b") == ["skip_upstream", "succeeded"]
    with pytest.raises(ScheduleError, match="no recent slot"):
        s.replay("b")


def test_the_parent_of_a_pairs_child_is_its_checkout(s):
    s.add("a", checkin="08:00..08:01", checkout="16:00..18:00", call=idle)
    s.add("b", follows="a", call=idle)
    s.advance("1d")
    assert [record.slot for record in records(s, "b")] == [records(s, "a")[1].slot]


def test_cycles_and_unknown_parents_are_refused(s):
    s.add("dump", every="1h", call=idle)
    s.add("b", follows="dump", call=idle)
    with pytest.raises(ScheduleError, match=r"did you mean .dump"):
        s.add("c", follows="dupm", call=idle)
    with pytest.raises(ScheduleError, match="dump → b → dump"):
        s.add("dump", follows="b", call=idle)
    assert [(job.name, job.options.get("follows")) for job in s.jobs()] == [
        ("b", "dump"),
        ("dump", None),
    ]
    with pytest.raises(ScheduleError, match="give this option to a job"):
        Schedule(follows="dump")


def test_a_manual_job_runs_only_when_triggered(s):
    s.add("a", manual=True, call=idle)
    s.add("b", follows="a", call=idle)
    assert state(s, "a") == ("paused", "manual")
    assert s.explain("a").decision == "manual"
    with pytest.raises(ScheduleError, match="manual job"):
        s.resume("a")
    assert s.advance("1d") == []
    s.trigger("a")
    s.advance("1s")
    assert (endings(s, "b"), state(s, "a")) == (RAN, ("paused", "manual"))
    assert s.add("a", manual=False, every="1h", call=idle).status == "active"
    assert s.add("a", manual=True, call=idle).reason == "manual"


def test_explain_names_the_job_that_it_waits_for(s):
    s.add("dump", cron="0 2 * * *", call=idle)
    s.add("b", follows="dump", delay="10m", call=idle)
    answer = s.explain("b")
    assert (answer.decision, answer.message) == ("waiting", "it waits for dump to succeed")
    assert "02:10" in str(answer.details)
    s.advance("125m")
    answer = s.explain("b")
    assert (answer.decision, answer.next_run) == ("skip_early", at("02:10"))
    assert "dump" in answer.message
    assert s.explain("b", at="2027-01-09").decision == "waiting"
    s.advance("1h")
    assert s.explain("b").decision == "succeeded"


def test_more_children_than_a_tick_serves_all_run_once(s):
    s.add("a", every="1h", max_runs=2, command="true")
    count = 3 * CHILDREN_A_TICK
    s.add_many({"name": f"c{n}", "follows": "a", "call": idle} for n in range(count))
    assert len(s.advance("3h")) == 2 + 2 * count
    assert {job.run_count for job in s.jobs()} == {2}


def test_a_locked_child_is_put_off_and_never_awaited(postgres_url):
    with fake(postgres_url) as s:
        s.add("a", every="1s", max_runs=3, call=idle)
        s.add("held", follows="a", call=idle)
        s.add("free", follows="a", call=idle)
        with psycopg.connect(postgres_url) as other:
            other.execute("SELECT 1 FROM whenabouts_jobs WHERE name = 'held' FOR UPDATE")
            s.advance("4s")
            assert (endings(s, "free"), endings(s, "held")) == (RAN * 3, [])
        s.advance("1s")
        assert endings(s, "held") == RAN * 3


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ({"a": [1, 2.5, None, "я\0"]}, True),
        (False, True),
        ("x" * 65_534, True),
        ("x" * 65_535, False),
        ("я" * 40_000, False),
        ({1: 2}, False),
        (float("nan"), False),
        ("\ud800", False),
        (at("01:00"), False),
    ],
    ids=range(9),
)
def test_a_result_is_kept_if_it_is_json_that_fits(s, value, kept):
    async def give():
        return value

    s.add("a", once="now", call=give)
    (record,) = s.advance("1s")
    assert (record.outcome, record.result) == ("succeeded", value if kept else None)


def test_the_delay_vectors():
    roots = [1799028000_000000 + day * 86400_000000 for day in range(3)]
    drawn = [drawn_delay(b"example", root, 300_000000, 1800_000000) / 1e6 for root in roots]
    assert drawn == [925, 1206, 1651]


def test_repairing_the_clock_leaves_a_delay_alone(s):
    s.add("a", cron="0 2 * * *", call=idle)
    s.add("b", follows="a", delay="5h", call=idle)
    s.advance("3h")
    s.stop()
    assert Facade(s).repair_clock().jobs == 0
    assert s.get("b").next_run == at("07:00")


def test_chains_work_with_groups_updates_and_copies(s, tmp_path):
    s.add("a", every="1h", group="disk", call=idle)
    s.add("other", every="1d", call=idle)
    s.add("b", follows="other", group="disk", call=idle)
    s.update("b", follows="a", delay="1m")
    s.advance("62m")
    with pytest.raises(ScheduleError, match="cycle"):
        s.update("a", follows="b")
    s.stop()
    s.copy_to(tmp_path / "copy.db")
    with fake(tmp_path / "copy.db", now=s.now) as copy:
        copy.advance("1h")
        assert endings(copy, "b") == RAN * 2


def test_a_finished_chain_is_declared_again_for_a_later_time(s):
    s.add("a", once=at("01:00"), call=idle)
    s.add("b", follows="a", call=idle)
    s.advance("2h")
    s.add("a", once=at("03:00"), call=idle)
    (warning,) = s.add("b", follows="a", call=idle).warnings
    assert "until a is active again" in warning
    s.advance("2h")
    assert endings(s, "b") == ["succeeded", "succeeded"]


def test_a_completed_child_returns_when_it_is_given_another_parent(s):
    s.add("a", once=at("01:00"), call=idle)
    s.add("other", cron="0 3 * * *", call=idle)
    s.add("b", follows="a", call=idle)
    s.advance("2h")
    assert s.update("b", follows="other").status == "active"
    s.advance("2h")
    assert endings(s, "b") == ["succeeded", "succeeded"]
