"""Pauses that end by themselves, slots skipped by hand, and `pause_after`."""

from datetime import date, timedelta
from random import Random

import pytest

from tests.engine.support import (
    PAIR,
    at,
    broken,
    fake,
    halves,
    idle,
    scripted,
    standing,
    starts,
    story,
)
from whenabouts import ScheduleError


@pytest.fixture
def s(store_url):
    with fake(store_url) as scheduler:
        yield scheduler


@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.parametrize("wait", ["advance", "downtime"])
def test_a_pause_ends_by_itself_and_catches_nothing_up(s, wait, catch_up):
    s.add("job", every="1h", catch_up=catch_up, call=idle)
    job = s.pause("job", until="210m")
    assert (job.status, job.next_run) == ("paused", at("04:00"))
    assert "until 2027-01-04 03:30" in job.message
    getattr(s, wait)("220m")
    assert s.get("job").status == "active"
    s.advance("30m")
    assert story(s) == ["01:00-03:00 skip_paused", "04:00 succeeded"]


@pytest.mark.parametrize(
    "until",
    ["1d", "in 24h", timedelta(days=1), "tomorrow 00:00", "2027-01-05", date(2027, 1, 5)],
)
def test_the_slot_at_the_end_of_a_pause_runs(until):
    with fake() as s:
        s.add("job", every="1s", call=idle)
        assert s.pause("job", until=until).next_run == at("00:00", day=5)


@pytest.mark.parametrize(
    ("until", "said"),
    [("2027-01-01", "has passed"), ("0s", "has passed"), ("soon", "such as 2h"), (5, "such as 2h")],
)
def test_a_bad_end_is_refused_and_pauses_nothing(until, said):
    with fake() as s:
        s.add("job", every="1h", call=idle)
        with pytest.raises(ScheduleError, match=said):
            s.pause("job", until=until)
        assert s.get("job").status == "active"


@pytest.mark.parametrize(("control", "status"), [("pause", "paused"), ("cancel", "completed")])
def test_a_later_request_takes_the_end_away(s, control, status):
    s.add("job", every="1h", call=idle)
    s.pause("job", until="2h")
    getattr(s, control)("job")
    s.advance("5h")
    assert (s.get("job").status, starts(s)) == (status, [])


def test_a_pause_keeps_its_end_through_an_edit(s):
    s.add("job", every="1h", call=idle)
    s.pause("job", until="100m")
    s.add("job", every="30m", call=idle)
    s.advance("2h")
    assert starts(s) == [at("02:00")]


def test_a_check_out_after_the_pause_is_kept(s):
    s.add("job", **PAIR, call=idle)
    s.advance("10h")
    assert s.pause("job", until="1h").warnings == ()
    s.advance("10h")
    assert halves(s) == ["checkin succeeded", "checkout succeeded"]


def test_explain_knows_both_sides_of_a_pause(s):
    s.add("job", every="1h", call=idle)
    s.pause("job", until="150m")
    assert "until 2027-01-04 02:30" in s.explain("job", at("02:00")).message
    assert s.explain("job", at("03:00")).decision == "run"


def test_skip_leaves_out_one_slot_however_often_it_is_asked(s):
    s.add("job", every="1h", max_runs=2, call=idle)
    s.skip("job")
    job = s.skip("job")
    assert "2027-01-04 01:00" in job.message
    assert job.next_run == at("02:00")
    assert s.explain("job", at("01:00")).decision == "skip_by_hand"
    s.advance("1d")
    assert story(s) == ["01:00 skip_by_hand", "02:00 succeeded", "03:00 succeeded"]


def test_a_skipped_slot_is_told_apart_from_those_that_were_missed(s):
    s.add("job", every="1h", call=idle)
    s.skip("job")
    s.downtime("4h")
    s.advance("1m")
    assert story(s) == ["01:00 skip_by_hand", "02:00-03:00 skip_late", "04:00 succeeded"]


def test_skip_passes_over_a_slot_that_would_not_run_anyway(s):
    s.add("job", cron="0 9 * * *", call=idle)
    s.add_absence("2027-01-04")
    assert s.skip("job").next_run == at("09:00", day=6)


def test_a_skip_follows_its_slot_through_an_edit(s):
    s.add("job", cron="0 9 * * *", call=idle)
    s.skip("job")
    assert s.add("job", cron="0 10 * * *", call=idle).next_run == at("10:00", day=5)


def test_a_skipped_check_in_takes_its_check_out_along(s):
    s.add("job", **PAIR, call=idle)
    s.skip("job")
    s.advance("2d")
    assert halves(s)[:3] == ["checkin skip_by_hand", "checkout skip_by_hand", "checkin succeeded"]


def test_a_job_with_no_next_slot_refuses_a_skip(s):
    s.add("job", every="1h", call=idle)
    s.pause("job")
    with pytest.raises(ScheduleError, match="no next slot"):
        s.skip("job")


@pytest.mark.parametrize("seed", range(60))
def test_preview_foresees_pauses_and_skips(seed):
    rng = Random(seed)
    cadence = rng.choice(
        [{"every": "5h"}, {"daily": "09:00..17:00"}, PAIR, {"cron": "0 */7 * * *"}]
    )
    options = {
        "calendar": rng.choice([None, "weekdays"]),
        "catch_up": None if cadence is PAIR else rng.choice(["latest", "all"]),
        "max_runs": rng.choice([None, 6]),
    }
    with fake() as s:
        s.add("job", **cadence, **options, call=idle)
        s.advance(f"{rng.randrange(1200)}m")
        steps = [lambda: s.skip("job"), lambda: s.pause("job", f"{rng.randint(1, 8000)}m")]
        for step in rng.sample(steps, rng.randint(1, 2)):
            step()
        now, end = s.now, s.now + timedelta(days=9)
        foreseen = [slot.at for slot in s.preview("job", count=100) if slot.at <= end]
        with_skips = s.preview("job", count=100, skipped=True)
        assert foreseen == [x.at for x in with_skips if x.decision == "run" and x.at <= end]
        assert s.get("job").next_run == foreseen[0]
        s.advance("9d")
        assert [start for start in starts(s) if start > now] == foreseen


def test_pause_after_counts_slots_and_starts_afresh_at_a_resume(s):
    s.add("job", every="1h", attempts=2, pause_after=2, call=broken)
    s.advance("90m")
    assert standing(s) == ("active", None, 1)
    s.advance("2h")
    assert standing(s) == ("paused", "failing", 2)
    assert "pause_after" in s.get("job").message
    assert "pause_after" in s.explain("job").message
    s.resume("job")
    s.advance("1h")
    assert standing(s) == ("active", None, 3)
    s.advance("1h")
    assert standing(s) == ("paused", "failing", 4)


def test_a_success_ends_the_row_and_a_stop_is_no_part_of_it(s):
    steps = (OSError(), (), OSError(), lambda: s.stop_run("job"), OSError())
    s.add("job", every="1h", pause_after=2, call=scripted(s, *steps))
    s.advance("4h")
    assert s.get("job").status == "active"
    s.advance("1h")
    assert s.get("job").reason == "failing"


@pytest.mark.parametrize(
    ("cadence", "wanted"),
    [({"once": "in 1h"}, "exhausted"), ({"random": "1h..2h"}, "failing")],
)
def test_only_a_job_with_slots_left_is_paused(s, cadence, wanted):
    s.add("job", **cadence, pause_after=1, call=broken)
    s.advance("1d")
    assert standing(s)[1:] == (wanted, 1)


def test_pausing_a_tag_takes_away_the_end_of_a_pause(s):
    s.add("job", every="1h", tags=["night"], call=idle)
    s.pause("job", until="2h")
    assert s.tagged("night").pause() == 1
    s.advance("5h")
    assert starts(s) == []


def test_a_child_is_paused_for_failing_and_for_a_time(s):
    s.add("parent", every="1h", call=idle)
    s.add("job", follows="parent", pause_after=2, call=broken)
    s.advance("150m")
    assert standing(s) == ("paused", "failing", 2)
    s.pause("job", until="1h")
    s.advance("100m")
    assert story(s)[2:] == ["03:00 skip_paused", "04:00 failed"]
    assert standing(s) == ("active", None, 3)


def test_a_child_can_skip_only_a_slot_that_it_has(s):
    s.add("parent", every="1h", call=idle)
    s.add("job", follows="parent", delay="10m", call=idle)
    with pytest.raises(ScheduleError, match="no next slot to skip until a run of parent has ended"):
        s.skip("job")
    s.advance("65m")
    s.skip("job")
    s.advance("70m")
    assert story(s) == ["01:10 skip_by_hand", "02:10 succeeded"]


def test_a_run_that_waits_for_its_group_can_be_skipped_or_dropped(s):
    steps = (
        "10m",
        lambda: s.skip("job"),
        lambda: s.trigger("job"),
        "1m",
        lambda: s.stop_run("job"),
    )
    s.add("holder", once="in 55m", group="disk", call=scripted(s, steps))
    s.add("job", every="1h", group="disk", call=idle)
    s.advance("2h")
    assert story(s) == ["01:00 skip_by_hand", "01:05 skip_cancelled", "02:00 succeeded"]
