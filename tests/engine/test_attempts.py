import pytest

from tests.engine.support import at, broken, fake, records, scripted, standing, starts, story
from whenabouts import Run, Skip


@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.parametrize(
    ("overlap", "expected", "started"),
    [
        ("skip", ["02:00-04:00 skip_overlap"], []),
        ("wait", ["02:00 succeeded", "03:00-04:00 skip_overlap"], ["04:30"]),
        ("allow", [f"0{hour}:00 succeeded" for hour in (2, 3, 4)], ["02:00", "03:00", "04:00"]),
    ],
)
@pytest.mark.parametrize("step", ["210m", OSError()], ids=["running", "awaiting a retry"])
def test_slots_that_fall_due_during_a_run(s, step, overlap, expected, started, catch_up):
    options = {"overlap": overlap, "catch_up": catch_up, "attempts": 2, "backoff": "210m"}
    s.add("job", every="1h", call=scripted(s, step), **options)
    s.advance("280m")
    assert [line for line in story(s) if not line.startswith("01:00")] == expected
    later = [r.started_at for r in records(s) if r.started_at and r.slot > at("01:00")]
    assert later == [at(clock) for clock in started]


def test_waiting_for_the_last_run_uses_up_the_window(s):
    s.add("job", every="1h", overlap="wait", grace="10m", call=scripted(s, "90m"))
    s.advance("170m")
    assert story(s) == ["01:00 succeeded", "02:00 skip_late"]


def test_retries_back_off_under_one_key(s):
    s.add("job", once=at("01:00"), attempts=4, backoff="1m", backoff_factor=2, call=broken)
    s.advance("1d")
    assert starts(s) == [at("01:00"), at("01:01"), at("01:03"), at("01:07")]
    assert [record.attempt for record in records(s)] == [1, 2, 3, 4]
    assert len({record.key for record in records(s)}) == 1
    assert standing(s) == ("completed", "exhausted", 1)


def test_a_retry_survives_a_restart(tmp_path):
    options = {"every": "1h", "attempts": 2, "backoff": "10m", "call": broken}
    with fake(tmp_path / "db") as s:
        s.add("job", **options)
        s.advance("61m")
    with fake(tmp_path / "db", at("01:05")) as s:
        s.add("job", **options)
        s.advance("30m")
        assert starts(s) == [at("01:00"), at("01:10")]


@pytest.mark.parametrize("limit", [{"grace": "15m"}, {"not_after": at("01:15")}])
@pytest.mark.parametrize(("down", "attempts"), [("1m", 2), ("20m", 1)])
def test_a_retry_that_would_be_late_leaves_the_last_failure(s, limit, down, attempts):
    reports = []
    s.on_report(reports.append)
    s.add("job", once=at("01:00"), attempts=9, backoff="10m", call=broken, **limit)
    s.advance("61m")
    s.downtime(down)
    s.advance("1h")
    assert story(s) == ["01:00 failed"] * attempts
    assert reports == records(s)[-1:]
    assert s.get("job").run_count == 1


def test_a_function_past_its_timeout_is_told_and_still_counts_as_going(s):
    seen = []

    def slow(run: Run):
        for length in ("9m", "2m", "60m"):
            s.sleep(length)
            seen.append(run.cancelled)

    s.add("job", every="1h", timeout="10m", call=slow)
    s.advance("150m")
    assert seen == [False, True, True]
    assert story(s) == ["01:00 timed_out", "02:00 skip_overlap"]


def test_a_timeout_is_retried_and_a_skip_is_not(s):
    s.add("job", once=at("01:00"), timeout="1m", attempts=5, call=scripted(s, "2m", Skip("no")))
    s.advance("1d")
    assert story(s) == ["01:00 timed_out", "01:00 skip_by_job"]


def test_a_random_gap_starts_when_the_run_ends(s):
    s.add("job", random="1h..1h", max_runs=2, call=scripted(s, "30m"))
    s.advance("1d")
    assert starts(s) == [at("01:00"), at("02:30")]


def test_reports_get_each_last_record_once_stored_whatever_another_listener_does(s):
    reports = []
    s.on_report(lambda record: broken())
    s.on_report(lambda record: reports.append((record, record in s.history())))
    s.add("job", every="1h", attempts=2, call=scripted(s, OSError(), (), Skip("no")))
    s.advance("2h")
    assert story(s) == ["01:00 failed", "01:00 succeeded", "02:00 skip_by_job"]
    assert reports == [(record, True) for record in records(s)[1:]]


def test_a_waiting_slot_keeps_the_last_place_under_the_cap(s):
    policy = {"overlap": "wait", "attempts": 2, "backoff": "140m", "max_runs": 2}
    s.add("job", call=broken, every="1h", **policy)
    s.advance("210m")
    assert story(s) == ["01:00 failed", "01:00 failed", "02:00 failed", "03:00 skip_overlap"]


def test_slots_before_a_stored_retry_are_foreseen_as_overlapped(s):
    s.add("job", call=broken, every="1h", attempts=2, backoff="150m")
    s.advance("61m")
    foreseen = [slot.decision for slot in s.preview("job", count=3, skipped=True)]
    assert foreseen == ["skip_overlap", "skip_overlap", "run"]
    assert [s.explain("job", at(f"0{hour}:00")).decision for hour in (2, 3, 4)] == foreseen
    assert s.preview("job", count=1)[0].at == at("04:00")
    s.advance("3h")
    assert story(s)[2:] == ["02:00-03:00 skip_overlap", "04:00 failed"]


def test_slots_that_will_join_a_backlog_are_not_foreseen_as_overlapped(s):
    job = scripted(s, RuntimeError())
    s.add("job", call=job, every="1h", catch_up="all", attempts=2, backoff="3h")
    s.downtime("150m")
    s.advance("1s")
    named = [slot.at for slot in s.preview("job", count=3)]
    s.advance("3h")
    assert named == [at("03:00"), at("04:00"), at("05:00")]
    assert story(s)[-3:] == ["03:00 succeeded", "04:00 succeeded", "05:00 succeeded"]
