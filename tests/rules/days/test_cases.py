"""The first local times of schedules that are made on 1 January 2027."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from whenabouts import ScheduleError
from whenabouts.testing import FakeScheduler

CASES = json.loads((Path(__file__).parents[2] / "cases" / "days.json").read_text())


def first_times(options, count):
    start = datetime(2027, 1, 1, tzinfo=ZoneInfo(options["timezone"]))
    scheduler = FakeScheduler(now=start)
    scheduler.add("job", command="true", **options)
    return [f"{slot.local:%Y-%m-%dT%H:%M}" for slot in scheduler.preview("job", count=count)]


@pytest.mark.parametrize("case", [case for case in CASES if "first" in case], ids=str)
def test_a_schedule_starts_with_its_known_times(case):
    assert first_times(case["options"], len(case["first"])) == case["first"]


@pytest.mark.parametrize("case", [case for case in CASES if "error" in case], ids=str)
def test_an_unclear_or_impossible_schedule_is_refused(case):
    with pytest.raises(ScheduleError):
        first_times(case["options"], 1)
