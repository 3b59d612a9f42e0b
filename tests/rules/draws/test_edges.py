import random
from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest

from tests.rules.draws.support import by_date
from tests.scheduler.support import at, fake, ran, upcoming, work
from whenabouts import Schedule, ScheduleError

MINUTE = timedelta(minutes=1)


@pytest.mark.parametrize("spread", ["uniform", "blocks"])
@pytest.mark.parametrize(
    ("daily", "gap", "largest"),
    [
        ("09:00..21:00", "1h", 13),
        ("09:00..20:59", "1h", 12),
        ("22:00..02:00", "90m", 3),
        ("09:00..09:04", "1m", 5),
        ("00:00..23:59", "1m", 1440),
    ],
)
@pytest.mark.slow
def test_too_many_draws_are_refused_with_the_most_that_fit(daily, gap, largest, spread):
    options = {"daily": daily, "min_gap": gap, "spread": spread}
    with pytest.raises(ScheduleError) as refusal:
        Schedule(times=largest + 1, timezone="UTC", **options)
    assert str(largest) in str(refusal.value)
    one_day = {"not_before": "2027-01-05", "not_after": "2027-01-05"}
    assert len(upcoming("2027-01-04T00:00", 2000, times=largest, **one_day, **options)) == largest


@pytest.mark.parametrize("spread", ["uniform", "blocks"])
@pytest.mark.parametrize(
    ("daily", "times", "gap", "on_the_day"),
    [("01:00..05:00", 5, "1h", 4), ("02:00..02:59", 3, "5m", 0), ("02:30..03:00", 3, "5m", 1)],
)
def test_a_shortened_day_gets_as_many_as_fit(daily, times, gap, on_the_day, spread):
    options = {"daily": daily, "times": times, "min_gap": gap, "spread": spread}
    days = by_date("2027-03-26T23:00", 3, timezone="Europe/Berlin", **options)
    assert [len(days[f"2027-03-{day}"]) for day in (27, 28, 29)] == [times, on_the_day, times]


@pytest.mark.parametrize("spread", ["uniform", "blocks"])
@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "America/Nuuk"]
)
@pytest.mark.slow
def test_every_night_of_a_year_has_its_draws_a_real_gap_apart(zone, spread):
    dates = {"not_before": "2027-01-01", "not_after": "2027-12-31", "timezone": zone}
    options = {"daily": "22:00..04:00", "times": 4, "min_gap": "80m", "spread": spread}
    slots = upcoming("2026-12-30T00:00", 2000, seed="nights", **dates, **options)
    nights = Counter((slot.local - timedelta(hours=12)).date() for slot in slots)
    assert Counter(nights.values()) == {4: 365}
    assert min(b.at - a.at for a, b in pairwise(slots)) >= 80 * MINUTE
    assert not [slot for slot in slots if "04:00" < f"{slot.local:%H:%M}" < "22:00"]


@pytest.mark.parametrize("spread", ["uniform", "blocks"])
@pytest.mark.parametrize(("times", "gap"), [(720, 1), (1440, 1), (400, 2)])
@pytest.mark.slow
def test_hundreds_of_draws_a_day_are_all_made(times, gap, spread):
    options = {"times": times, "min_gap": f"{gap}m", "spread": spread}
    days = by_date("2027-01-04T00:00", 10, daily="00:00..23:59", **options)
    assert [len(day) for day in days.values()] == [times] * 10
    assert all(b.at - a.at >= gap * MINUTE for day in days.values() for a, b in pairwise(day))


@pytest.mark.slow
def test_a_chance_too_small_ever_to_draw_is_refused():
    with fake(seed="draws") as scheduler, pytest.raises(ScheduleError):
        scheduler.add("job", daily="09:00..17:00", chance=1e-12, call=work)


@pytest.mark.parametrize(("late", "outcome"), [(0, "succeeded"), (1, "skipped")])
@pytest.mark.parametrize(
    ("options", "closes"),
    [
        ({"daily": "13:00..21:00", "times": 2, "min_gap": "8h"}, "2027-01-04T13:05"),
        ({"daily": "22:00..02:00"}, "2027-01-05T02:05"),
        ({"random": "10h..11h", "between": "22:00..02:00"}, "2027-01-05T02:05"),
        ({"cron": "0 13 * * *", "jitter": "1h", "calendar": "weekdays"}, "2027-01-04T23:59:59"),
    ],
)
def test_the_default_grace_ends_on_the_second(options, closes, late, outcome):
    with fake(now="2027-01-04T12:00Z", seed="draws") as scheduler:
        scheduler.add("job", call=work, **options)
        scheduler.downtime(at(closes) - scheduler.now + timedelta(seconds=late))
        assert [record.outcome for record in scheduler.advance("0s")] == [outcome]


@pytest.mark.parametrize("outages", [False, True])
@pytest.mark.parametrize("times", [1, 4])
@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.slow
def test_no_series_of_edits_gives_a_day_too_many_draws(times, outages, catch_up):
    rng = random.Random(times)
    with fake(seed="draws") as scheduler:
        for _ in range(300):
            scheduler.add(
                "job",
                call=work,
                daily=f"{rng.randint(1, 10):02}:00..{rng.randint(15, 22)}:00",
                times=rng.randint(1, times),
                min_gap="1h",
                chance=rng.choice([1, 1, 0.8]),
                seed=rng.choice(["a", "a", "a", "b"]),
                catch_up=catch_up,
                grace="12h",
            )
            wait = scheduler.downtime if outages and rng.random() < 0.5 else scheduler.sleep
            wait(rng.randint(1, 600) * MINUTE)
        history = scheduler.advance("1d")
    assert max(Counter(record.slot.date() for record in history).values()) == times
    assert len({record.key for record in history}) == len(history)
    slots = sorted(record.slot for record in history)
    assert min(b - a for a, b in pairwise(slots)) >= 60 * MINUTE


def test_lowering_times_below_what_has_run_ends_the_day():
    with fake(seed="draws") as scheduler:
        scheduler.add("job", call=work, daily="09:00..13:00", times=5, min_gap="1h")
        assert len(scheduler.advance("11h30m")) == 3
        scheduler.add("job", call=work, daily="12:00..20:00", times=2)
        assert Counter(slot.day for slot in ran(scheduler.advance("36h"))) == {4: 3, 5: 2}


@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.slow
def test_editing_jitter_never_repeats_a_nominal_time(catch_up):
    rng = random.Random(2)
    with fake(seed="draws") as scheduler:
        for _ in range(300):
            jitter = rng.randint(1, 90) * MINUTE
            scheduler.add("job", call=work, cron="0 * * * *", jitter=jitter, catch_up=catch_up)
            rng.choice([scheduler.sleep, scheduler.downtime])(rng.randint(1, 70) * MINUTE)
        hours = Counter((r.slot.day, r.slot.hour) for r in scheduler.advance("1h"))
    assert set(hours.values()) == {1}


@pytest.mark.slow
def test_ranges_that_meet_in_a_repeated_hour_lose_no_draw():
    dates = {"not_before": "2027-10-30", "not_after": "2027-10-31", "timezone": "Europe/Berlin"}
    slots = upcoming("2027-10-29T00:00", 999, daily="02:30..02:15", times=300, seed="s", **dates)
    assert len(slots) == 600
