"""Whatever happens to a job of whatever policy, the scheduler's promises hold."""

from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from random import Random

import pytest

from tests.engine.support import PAIR, at, fake, idle, records, scripted
from whenabouts import ScheduleError, Skip

CADENCES = [
    {"every": "2h"},
    {"cron": "0 */3 * * *", "jitter": "20m"},
    {"daily": "22:00..02:00"},
    {"random": "1h..5h"},
    {"once": at("20:00")},
    PAIR,
]
POLICIES = {
    "grace": [timedelta(minutes=10), timedelta(hours=5)],
    "catch_up": ["latest", "all"],
    "overlap": ["skip", "wait", "allow"],
    "attempts": [2, 3],
    "backoff": ["1m", "3h"],
    "timeout": ["30m"],
    "max_runs": [2, 9],
    "not_after": [at("12:00", 7)],
    "calendar": ["weekdays"],
}


def foresee(options):
    """Without the cap, because skips let a job reach later slots than a preview shows."""
    with fake() as twin:
        twin.add("job", call=idle, **{k: v for k, v in options.items() if k != "max_runs"})
        return [slot.at for slot in twin.preview("job", count=300, skipped=True)]


def live_through(s, options, random):
    def control():
        name = random.choices(["pause", "resume", "trigger", "replay", "cancel"], [6, 14, 4, 4, 1])
        with suppress(ScheduleError):
            getattr(s, name[0])("job")

    steps = [(), (), OSError(), Skip("no"), "5m", "5h", ("3h", OSError()), ("1h", control, "2h")]
    s.add("job", call=scripted(s, *random.choices(steps, k=25)), **options)
    for _ in range(20):
        length = timedelta(minutes=random.choice([1, 45, 200, 700, 1700]))
        random.choice([s.sleep, s.sleep, s.downtime])(length)
        if random.random() < 0.5:
            control()
        s.sleep("1s")
        job = s.get("job")
        assert job.status in ("active", "paused", "completed")
        assert (job.reason is not None) == (job.status == "completed")
        assert job.status != "active" or job.next_run or job.running


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.slow
def test_the_promises_hold_through_random_operations_downtime_and_failures(seed):
    random = Random(seed)
    chosen = {
        name: random.choice(in_list) for name, in_list in POLICIES.items() if random.random() < 0.5
    }
    options = {**random.choice(CADENCES), **chosen}
    foreseen = foresee(options)
    with fake() as s:
        live_through(s, options, random)
        # A pause accounts for every slot that is due, and the cancel for all that still waits.
        with suppress(ScheduleError):
            s.pause("job")
        ended_early = s.get("job").reason in ("cancelled", "max_runs")
        count, end = s.cancel("job").run_count, s.now
        scheduled = [record for record in records(s) if not record.manual]

    by_slot = defaultdict(list)
    for record in scheduled:
        assert record.outcome != "running"
        covered = [
            slot for slot in foreseen if record.slot < slot <= (record.last_slot or record.slot)
        ]
        for slot in [record.slot, *covered]:
            by_slot[slot].append(record)

    if "random" not in options:
        horizon = max(by_slot, default=at("00:00")) if ended_early else end
        assert {slot for slot in foreseen if slot <= horizon} <= set(by_slot) <= set(foreseen)
    for same in by_slot.values():
        assert len({record.key for record in same}) == 1
        assert [record.attempt for record in same] == list(range(1, len(same) + 1))
        assert len(same) <= options.get("attempts", 1)
        assert all(record.outcome in ("failed", "timed_out") for record in same[:-1])

    started = sorted(
        (r for r in scheduled if r.started_at), key=lambda r: (r.started_at, r.finished_at)
    )
    for record in started:
        assert (
            record.slot
            <= record.started_at
            <= record.slot + options.get("grace", timedelta(days=99))
        )
        assert record.started_at <= options.get("not_after", end)
    if options.get("overlap") != "allow":
        assert all(one.finished_at <= other.started_at for one, other in pairwise(started))
    ran = {r.slot.date() if r.kind else r.slot for r in started if r.outcome != "skipped"}
    assert count == len(ran) <= options.get("max_runs", count)
