"""Whatever the policy and the stored state, what is foreseen is what then happens."""

import random
from contextlib import suppress
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

from whenabouts import ScheduleError
from whenabouts.queries.timeline.lanes import job_lanes
from whenabouts.queries.timeline.parts import Period
from whenabouts.rules.cadences.periodic import Every
from whenabouts.rules.instants import to_instant
from whenabouts.testing import FakeScheduler

CADENCES = [
    {"cron": "0 * * * *"},
    {"cron": "*/30 8-20 * * *", "jitter": "10m"},
    {"every": "50m"},
    {"every": "13m"},
    {"once": "2027-03-25T09:00"},
    {"random": "1h..5h"},
    {"random": "30m..3h", "between": "08:00..19:00"},
    {"daily": "09:00..17:00"},
    {"daily": "20:00..04:00", "times": 4, "min_gap": "30m"},
    {"session": "9h"},
    {"session": "9h", "checkout_needs_checkin": True},
]
POLICIES = {
    "overlap": ["skip", "wait", "allow"],
    "catch_up": ["latest", "all"],
    "attempts": [1, 3, 3],
    "backoff": ["2m", "100m", "7h", "26h"],
    "grace": [None, "20m", "3h", "unlimited", "unlimited"],
    "calendar": [None, None, "weekdays"],
    "max_runs": [None, None, 3, 12],
    "not_after": [None, None, None, "2027-03-27", "2027-03-26T12:00"],
}
HORIZON = timedelta(hours=40)


def job_with_a_past(seed):
    """Its attempts have failed so far, and succeed from now on."""
    dice = random.Random(seed)
    fake = FakeScheduler(now="2027-03-25T00:00:30Z", seed=str(seed), timezone="Europe/Berlin")
    failing = True

    def work():
        if failing:
            raise RuntimeError("not yet")

    options = CADENCES[seed % len(CADENCES)] | {k: dice.choice(v) for k, v in POLICIES.items()}
    fake.add("job", call=work, **options)
    for _ in range(dice.randint(1, 2)):
        fake.advance(timedelta(minutes=dice.randint(60, 900)))
        with suppress(ScheduleError):  # The job may have completed, or be absent.
            match dice.randrange(8):
                case 0 | 1:
                    fake.downtime(timedelta(minutes=dice.randint(30, 600)))
                case 2:
                    fake.add_absence(fake.now.date() + timedelta(days=dice.randint(0, 1)))
                case 3:
                    fake.trigger("job")
                case 4 if dice.random() < 0.3:
                    fake.pause("job")
    failing = False
    return fake


def fate(history, slot):
    """The decision on a slot's first attempt."""
    (record,) = [
        r for r in history if r.slot <= slot.at <= (r.last_slot or r.slot) and r.kind == slot.kind
    ]
    return record.reason or "run"


@pytest.mark.parametrize("seed", [*range(400), 2422])
def test_preview_explain_and_the_timeline_agree_with_what_then_happens(seed):
    fake = job_with_a_past(seed)
    start, end = fake.now, fake.now + HORIZON
    slots = [slot for slot in fake.preview("job", count=200, skipped=True) if slot.at <= end]
    runs = [slot.at for slot in fake.preview("job", count=200) if slot.at <= end]
    explained = {slot: fake.explain("job", slot.at).decision for slot in slots[:6] if slot.exact}
    period = Period(start.date(), 1, ZoneInfo("UTC"))
    ((lane,), _) = job_lanes(fake._context, period, "", 1, 0)

    earlier = set(fake.history(limit=0))
    # A slot that waits behind a retry ends long after its moment.
    history = [r for r in fake.advance(HORIZON + timedelta(hours=30)) if not r.manual]

    assert runs == sorted(r.slot for r in history if r.started_at and start < r.slot <= end)
    assert [slot.decision for slot in slots] == [fate(history, slot) for slot in slots]
    ended = {r.slot for r in history if start < r.slot <= end and r not in earlier}
    assert ended <= {slot.at for slot in slots}
    assert explained == {slot: slot.decision for slot in explained}
    drawn = [m.at for m in lane.marks if m.at > to_instant(start) and m.state != "skipped"]
    expected = [at for at in map(to_instant, runs) if at < period.end]
    if lane.cells:  # There are too many to draw one by one.
        assert sum(c.number for c in lane.cells if c.start >= to_instant(start)) == len(expected)
    else:
        assert drawn == expected


@pytest.mark.parametrize("cadence", [{"cron": "*/5 * * * *"}, {"random": "5m..5m"}])
@pytest.mark.parametrize("cap", [20, 700])
def test_the_timeline_draws_no_run_past_the_cap(cadence, cap):
    fake = FakeScheduler(now="2027-03-22T00:00:30Z", timezone="UTC")
    fake.add("job", call=print, calendar="weekdays", max_runs=cap, **cadence)
    ((lane,), _) = job_lanes(fake._context, Period(fake.now.date(), 7, ZoneInfo("UTC")), "", 1, 0)
    assert len(lane.marks) + sum(cell.number for cell in lane.cells) == cap
    ((lane,), _) = job_lanes(fake._context, Period(date(2027, 4, 5), 7, ZoneInfo("UTC")), "", 1, 0)
    assert (lane.marks, lane.cells) == ([], [])


def fail():
    raise RuntimeError("not yet")


@pytest.mark.parametrize("absent", [False, True])
@pytest.mark.parametrize("catch_up", ["latest", "all"])
@pytest.mark.parametrize("overlap", ["skip", "wait", "allow"])
@pytest.mark.parametrize("past", ["a retry tomorrow", "a day of downtime"])
def test_a_job_of_every_second_is_not_stepped_through(monkeypatch, past, overlap, catch_up, absent):
    fake = FakeScheduler(now="2027-03-22T00:00:30Z", timezone="UTC")
    policy = {"overlap": overlap, "catch_up": catch_up, "attempts": 3, "backoff": "24h"}
    fake.add("job", call=fail, every="1s", **policy)
    fake.sleep("2s") if past == "a retry tomorrow" else fake.downtime("1d")
    if absent:
        fake.add_absence(fake.now.date())
    asked, real = [], Every.nominal_after
    monkeypatch.setattr(Every, "nominal_after", lambda *a: asked.append(1) or real(*a))

    assert len(fake.preview("job", count=3)) == 3
    assert len(fake.preview("job", count=3, skipped=True)) == 3
    assert fake.preview("job", after="2027-03-25")[0].at.isoformat() == "2027-03-25T00:00:01+00:00"
    assert fake.explain("job", fake.now + timedelta(minutes=2)).slot
    assert fake.get("job").next_run
    job_lanes(fake._context, Period(fake.now.date(), 7, ZoneInfo("UTC")), "", 1, 0)
    assert len(asked) < 10_000
