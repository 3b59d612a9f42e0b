"""vectors.json was computed with reference.py. A change to it breaks users' schedules."""

import json
import random
from pathlib import Path

import pytest

from tests.rules.draws import reference
from tests.scheduler.support import at, fake, moments, ran, upcoming, work

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())
BEFORE = "2027-01-01T00:00"


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: str(vector["options"]))
def test_a_seed_draws_the_pinned_slots_in_a_preview_and_in_a_run(vector):
    pinned, options = [at(slot) for slot in vector["slots"]], vector["options"]
    assert moments(upcoming(BEFORE, len(pinned), seed="vector", **options)) == pinned
    with fake(now=BEFORE) as scheduler:
        scheduler.add("job", call=work, seed="vector", **options)
        assert ran(scheduler.advance(pinned[-1] - scheduler.now)) == pinned


@pytest.mark.parametrize("day", ["2027-01-04", "2027-03-28", "2027-10-31"])
@pytest.mark.parametrize("spread", ["uniform", "blocks"])
def test_times_agrees_with_the_documented_formula(day, spread):
    rng = random.Random(day + spread)
    for _ in range(8):
        start, end = f"01:{rng.randrange(30):02}", f"0{rng.choice('23')}:{rng.randrange(30, 60)}"
        count, gap = rng.randint(2, 6), rng.randint(1, 12)
        minutes = reference.range_minutes(day, start, end, "Europe/Berlin")
        options = {"daily": f"{start}..{end}", "times": count, "min_gap": f"{gap}m"}
        dates = {"not_before": day, "not_after": day, "timezone": "Europe/Berlin"}
        slots = upcoming(BEFORE, 9, seed="s", spread=spread, **options, **dates)
        assert moments(slots) == reference.times("s", day, minutes, count, gap, spread == "blocks")
