"""Through random edits, `list`, `preview` and `explain` name just the slots that then run."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from tests.engine.support import idle
from whenabouts import ScheduleError
from whenabouts.testing import FakeScheduler

JITTERS = [None, "10m", "2h"]
RANGES = ["09:00..17:00", "08:00..20:00", "09:00..18:00", "20:00..04:00"]
CADENCES = [
    {"cron": ["0 */3 * * *", "0 */6 * * *"], "jitter": JITTERS},
    {"every": ["3h", "6h"], "jitter": JITTERS},
    {"daily": RANGES},
    {"daily": RANGES, "times": [2, 3, 5], "min_gap": ["30m", "1h"], "spread": [None, "blocks"]},
    {"session": ["9h", "8h50m"]},
]
LIMITS = {
    "catch_up": [None, None, "all"],
    "calendar": [None, None, None, "weekdays"],
    "max_runs": [None, None, None, None, 5, 15],
}


@pytest.mark.parametrize("seed", range(60))
def test_what_is_foreseen_after_an_edit_is_what_runs(seed):
    dice = random.Random(seed)
    fake = FakeScheduler(now="2027-03-25T00:00:30Z", seed=str(seed), timezone="Europe/Berlin")
    cadence = dice.choice(CADENCES)
    for _ in range(8):
        cadence = dice.choice(CADENCES) if dice.random() < 0.35 else cadence
        options = {name: dice.choice(values) for name, values in (cadence | LIMITS).items()}
        with suppress(ScheduleError):  # A cap that has been reached.
            fake.add("job", call=idle, **options)
        fake.advance("0s")
        start, length = fake.now, timedelta(minutes=dice.randint(30, 1500))
        named = [slot.at for slot in fake.preview("job", count=40)]
        assert named[:1] in ([], [fake.get("job").next_run])
        named = [moment for moment in named if moment <= start + length]
        assert {fake.explain("job", moment).decision for moment in named} <= {"run"}
        history = fake.advance(length)
        assert sorted(r.slot for r in history if r.started_at and r.slot > start) == named
        assert len({record.key for record in history}) == len(history)
