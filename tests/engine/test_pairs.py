from datetime import timedelta

import pytest

from tests.engine.support import PAIR, at, broken, halves, idle, records, scripted, standing, starts
from whenabouts import Skip

WHOLE_DAY = ["checkin succeeded", "checkout succeeded"]


def test_a_pair_counts_once_a_day_and_its_checkout_outlives_the_cap(s):
    s.add("job", max_runs=2, call=idle, **PAIR)
    s.advance("36h")
    assert s.get("job").status == "active"
    s.advance("5d")
    assert halves(s) == WHOLE_DAY * 2
    assert standing(s) == ("completed", "max_runs", 2)


def test_a_pair_created_after_the_checkin_begins_tomorrow(s):
    s.advance("9h")
    s.add("job", call=idle, **PAIR)
    assert s.advance("22h") == []
    assert s.get("job").next_run.day == 5


def test_a_pair_rests_at_weekends(s):
    s.add("job", call=idle, **PAIR)
    s.advance("7d")
    assert (
        halves(s)
        == WHOLE_DAY * 5 + ["checkin skip_non_working_day", "checkout skip_non_working_day"] * 2
    )


@pytest.mark.parametrize("overlap", ["skip", "wait", "allow"])
def test_the_checkout_waits_for_the_checkin_to_end(s, overlap):
    s.add("job", overlap=overlap, call=scripted(s, "10h"), **PAIR)
    s.advance("1d")
    checkin, checkout = records(s)
    assert checkout.started_at == checkin.finished_at > checkout.slot


def test_the_checkout_outlives_a_schedule_edit(s):
    s.add("job", call=idle, **PAIR)
    s.advance("9h")
    s.add("job", call=idle, **{**PAIR, "session": "8h"})
    s.advance("12h")
    assert starts(s)[1] - starts(s)[0] == timedelta(hours=9)


@pytest.mark.parametrize(
    ("options", "down", "result"),
    [
        ({}, "22h", "succeeded"),
        ({}, "24h", "skip_late"),
        ({"grace": "30m"}, "9h", "skip_late"),
        ({"grace": "30m", "checkout_grace": "2h"}, "9h", "succeeded"),
        ({"checkout_grace": "2h"}, "11h", "skip_late"),
        ({"checkout_grace": "12h"}, "18h", "succeeded"),
    ],
)
def test_the_checkout_window(s, options, down, result):
    s.add("job", call=idle, **PAIR, **options)
    s.advance("9h")
    s.downtime(down)
    s.advance("1s")
    assert halves(s)[1] == f"checkout {result}"


@pytest.mark.parametrize(
    ("control", "reason"),
    [("pause", "skip_paused"), ("cancel", "skip_cancelled"), ("remove", "skip_cancelled")],
)
def test_a_dropped_checkout_leaves_a_warning_and_a_record(s, control, reason):
    s.add("job", call=idle, **PAIR)
    s.advance("9h")
    (warning,) = getattr(s, control)("job").warnings
    s.advance("12h")
    assert "17:0" in warning
    assert halves(s) == ["checkin succeeded", f"checkout {reason}"]


def test_no_checkin_starts_if_its_checkout_would_pass_the_deadline(s):
    s.add("job", not_after=at("12:00", 5), call=idle, **PAIR)
    s.advance("3d")
    assert halves(s) == WHOLE_DAY
    assert standing(s) == ("completed", "deadline", 1)


@pytest.mark.parametrize(("needs", "result"), [(False, "succeeded"), (True, "skip_no_checkin")])
@pytest.mark.parametrize("checkin", ["failed", "skip_late", "skip_by_job"])
def test_the_checkout_after_a_checkin_that_did_not_succeed(s, checkin, needs, result):
    step = {"failed": OSError(), "skip_late": (), "skip_by_job": Skip("no")}[checkin]
    s.add("job", checkout_needs_checkin=needs, call=scripted(s, step), **PAIR)
    s.downtime("9h" if checkin == "skip_late" else "1h")
    s.advance("12h" if checkin == "skip_late" else "20h")
    assert halves(s) == [f"checkin {checkin}", f"checkout {result}"]


def test_the_checkout_may_have_its_own_action(s):
    s.add("job", call=idle, on_checkout={"call": broken}, **PAIR)
    s.advance("1d")
    assert halves(s) == ["checkin succeeded", "checkout failed"]


def test_a_checkout_on_a_day_off_does_not_hide_the_last_run(s):
    s.advance("5d")
    s.add("job", max_runs=1, call=idle, **PAIR)
    s.advance("9h")
    assert [slot.at.day for slot in s.preview("job")] == [11, 11]
    assert s.get("job").next_run.day == 11


def test_a_checkout_that_lacks_its_checkin_does_not_hide_the_last_run(s):
    s.add("job", max_runs=1, checkout_needs_checkin=True, call=idle, **PAIR)
    s.downtime("9h")
    s.advance("1m")
    assert s.get("job").next_run.day == 5


def test_explain_knows_that_a_pause_dropped_the_checkout_ahead(s):
    s.add("job", call=idle, **PAIR)
    s.advance("9h")
    checkout = s.get("job").next_run
    s.pause("job")
    s.resume("job")
    assert s.explain("job", checkout).decision == "skip_paused"
