from datetime import UTC, date
from zoneinfo import ZoneInfo

import pytest

from whenabouts.messages import Message
from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.cadences.base import Proposal
from whenabouts.rules.cadences.daily import Daily
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.feasibility import firing_days, may_work, only_in_clock_gaps
from whenabouts.rules.instants import MINUTE


@pytest.mark.parametrize(
    ("options", "gap", "largest"),
    [
        ({"daily": [540, 549]}, 1, 10),
        ({"daily": [1435, 4], "min_gap": 3 * MINUTE}, 3, 4),
        ({"daily": [540, 548], "min_gap": 3 * MINUTE, "spread": "blocks"}, 3, 3),
    ],
)
def test_one_draw_more_than_fits_is_refused(options, gap, largest):
    def objections(times):
        return list(Daily.validate(Proposal({**options, "times": times}, {}, bool, pytest.fail)))

    assert objections(largest) == []
    ((option, reason, is_warning),) = objections(largest + 1)
    assert (option, is_warning) == ("times", False)
    assert reason == Message(
        "schedule.times_do_not_fit", times=largest + 1, gap=gap, largest=largest
    )


@pytest.mark.parametrize(
    ("cron", "zone", "lost"),
    [
        ("* 2 * 3 SUNL", ZoneInfo("Europe/Berlin"), True),
        ("* 2 * 3 SUNL", UTC, False),
        ("0 2 * 3 SUNL", None, False),
        ("H * * 3 SUNL", None, False),
        ("* 2 * * *", None, False),
    ],
)
def test_the_zone_is_asked_only_for_a_cron_that_a_clock_change_could_swallow(cron, zone, lost):
    assert only_in_clock_gaps(parse_cron(cron), (lambda: zone) if zone else pytest.fail) is lost


@pytest.mark.parametrize(
    ("cron", "days"), [(None, [4, 5, 6]), ("0 0 4-6 * *", [4, 5, 6]), ("0 0 5,7 * *", [5])]
)
def test_firing_days_include_both_ends(cron, days):
    found = firing_days(cron and parse_cron(cron).days, date(2027, 1, 4), date(2027, 1, 6))
    assert [day.day for day in found] == days


@pytest.mark.parametrize(
    ("problem", "unknown_may_work", "works"),
    [
        (None, True, False),
        (Message("skip.paused"), True, True),
        (Message("skip.paused"), False, False),
    ],
)
def test_a_day_off_may_work_only_if_its_source_could_not_answer(problem, unknown_may_work, works):
    verdict = WorkingDayVerdict(False, problem=problem)
    assert may_work([date(2027, 1, 4)], lambda day: verdict, unknown_may_work) is works
