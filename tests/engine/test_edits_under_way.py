"""Edits that meet slots which are due, waiting or already drawn."""

import pytest

from tests.engine.support import PAIR, at, halves, idle, standing, starts, story


def test_a_cap_added_while_slots_are_due_is_not_overshot(s):
    options = {"call": idle, "cron": "0 * * * *", "catch_up": "all"}
    s.add("job", **options)
    s.downtime("5h30m")
    s.add("job", **options, max_runs=2)
    s.advance("1h")
    assert story(s) == ["01:00 succeeded", "02:00 succeeded", "03:00-05:00 skip_cancelled"]
    assert standing(s) == ("completed", "max_runs", 2)


def test_a_cap_that_is_already_reached_drops_both_halves_of_a_due_pair(s, tmp_path):
    s.add("job", call=idle, **PAIR)
    s.advance("1d")
    s.downtime("8h2m")
    (tmp_path / "jobs.toml").write_text(
        '[jobs.job]\ncheckin = "08:00..08:01"\ncommand = "true"\nmax_runs = 1\n'
    )
    s.apply(tmp_path / "jobs.toml")
    s.advance("1d")
    assert halves(s)[2:] == ["checkin skip_cancelled", "checkout skip_cancelled"]
    assert standing(s) == ("completed", "max_runs", 1)


@pytest.mark.parametrize("policy", [{}, {"catch_up": "all", "grace": "5m"}])
def test_an_owed_checkout_does_not_hold_up_the_new_cadence(s, policy):
    s.add("job", call=idle, **PAIR)
    s.advance("10h")
    assert s.add("job", call=idle, cron="0 */4 * * *", **policy).next_run == at("12:00")
    named = [slot.at for slot in s.preview("job", count=4)]
    assert {s.explain("job", moment).slot for moment in named} == set(named)
    s.advance("10h")
    assert [moment.hour for moment in named] == [12, 16, 17, 20]
    assert starts(s)[1:] == named


@pytest.mark.parametrize("jitter", ["1s", None])
def test_less_jitter_does_not_lose_the_slot_under_way(s, jitter):
    drawn = s.add("job", call=idle, cron="0 2 * * *", jitter="3h").next_run
    s.advance("2h1m")
    assert drawn > s.now
    s.add("job", call=idle, cron="0 2 * * *", jitter=jitter, grace="10s")
    s.advance("20h")
    assert starts(s) == [at("02:01")]


def test_a_wider_range_keeps_the_next_of_several_draws_where_the_rest_still_fit(s):
    names = [f"job-{number}" for number in range(30)]
    shape = {"call": idle, "times": 3, "min_gap": "30m"}
    before = {name: s.add(name, daily="09:00..17:00", **shape).next_run for name in names}
    s.advance("1h")
    after = {name: s.add(name, daily="09:00..18:00", **shape).next_run for name in names}
    named = {name: [slot.at for slot in s.preview(name, count=3)] for name in names}
    s.advance("20h")
    assert sum(before[name] == after[name] for name in names) >= 15
    for name in names:
        first, second, third = starts(s, name)
        assert [first, second, third] == named[name]
        assert min(second - first, third - second).total_seconds() >= 1800


def test_a_checkout_whose_checkin_was_skipped_does_not_outlive_the_pair(s):
    s.add("job", call=idle, **PAIR, calendar={"days_off": "2027-01-04"})
    s.advance("10h")
    s.add("job", call=idle, daily="20:00")
    s.advance("11h")
    assert halves(s) == ["checkin skip_non_working_day", "checkout skip_cancelled"]


def test_explain_speaks_of_the_new_pair_and_not_of_the_slot_before_the_edit(s):
    s.add("job", call=idle, cron="30 0 * * *", timezone="Europe/Berlin")
    s.advance("25h")
    checkin = s.add("job", call=idle, **PAIR, timezone="Europe/Berlin").next_run
    answer = s.explain("job", checkin)
    assert (answer.decision, answer.slot) == ("run", checkin)


def test_a_denser_schedule_does_not_look_back_for_the_slot_under_way(s):
    s.add("job", call=idle, cron="0 2 * * *", jitter="3h")
    s.advance("2h1m30s")
    assert s.add("job", call=idle, cron="* * * * *").next_run == at("02:02")
