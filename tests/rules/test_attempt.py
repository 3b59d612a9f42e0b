from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenabouts.errors import ScheduleError
from whenabouts.rules.attempt import (
    FIRST_ATTEMPT,
    Decision,
    RetryPolicy,
    RunKind,
    Window,
    WorkingDayVerdict,
    decide,
    precedence,
    window_from,
)
from whenabouts.rules.instants import DAY, MINUTE, to_instant

WINDOW = Window(time(8), time(8, 5))
POLICY = RetryPolicy(3, timedelta(seconds=30))
seeded = settings(derandomize=True, deadline=None)


def at(moment, zone=UTC):
    return datetime.combine(date(2027, 1, 4), moment, zone)


def test_values_are_the_names_in_lower_case():
    assert list(RunKind) == ["checkin", "checkout"]
    assert [decision.name.lower() for decision in Decision] == list(Decision)


@pytest.mark.parametrize(
    ("now", "working", "attempt", "answer"),
    [
        ("08:02", False, 1, "skip_non_working_day"),
        ("07:00", False, 4, "skip_non_working_day"),
        ("09:00", False, 1, "skip_non_working_day"),
        ("07:00", True, 4, "give_up"),
        ("08:02", True, 4, "give_up"),
        ("09:00", True, 4, "give_up"),
        ("07:59:59.999999", True, 1, "skip_early"),
        ("08:05:00.000001", True, 1, "skip_late"),
        ("09:00", True, 3, "skip_late"),
        ("08:00", True, 1, "run"),
        ("08:05", True, 1, "run"),
        ("08:02", True, 2, "retry"),
        ("08:05", True, 3, "retry"),
    ],
)
def test_the_first_reason_that_applies_wins(now, working, attempt, answer):
    verdict = WorkingDayVerdict(working)
    assert decide(at(time.fromisoformat(now)), WINDOW, verdict, attempt, POLICY) is Decision(answer)


def test_the_wall_time_is_read_in_the_zone_given():
    now = at(time(8, 1), ZoneInfo("Asia/Tokyo"))
    assert decide(now, WINDOW, WorkingDayVerdict(True), FIRST_ATTEMPT, POLICY) is Decision.RUN


def test_on_instants_a_window_may_cross_midnight_and_a_day_late_is_late():
    slot = to_instant(at(time(23, 58)))
    end = slot + 5 * MINUTE
    assert precedence(slot + 4 * MINUTE, slot, end, True, 1, 1) is Decision.RUN
    assert precedence(slot + DAY, slot, end, True, 1, 1) is Decision.SKIP_LATE


@seeded
@given(
    st.times(),
    st.sets(st.times(), min_size=2, max_size=2).map(sorted),
    st.booleans(),
    st.integers(1, 5),
)
def test_an_attempt_starts_only_when_nothing_forbids_it(now, ends, working, attempt):
    window = Window(*ends)
    answer = decide(at(now), window, WorkingDayVerdict(working), attempt, POLICY)
    allowed = working and attempt <= POLICY.max_attempts and window.contains(now)
    assert (answer is Decision.RUN) == (allowed and attempt == FIRST_ATTEMPT)
    assert (answer is Decision.RETRY) == (allowed and attempt > FIRST_ATTEMPT)
    assert answer is not Decision.SKIP_ABSENT
    instants = (to_instant(at(moment)) for moment in (now, *ends))
    assert answer is precedence(*instants, working, attempt, POLICY.max_attempts)


@seeded
@given(st.times(), st.timedeltas(timedelta(microseconds=1), timedelta(days=1)))
def test_a_window_lasts_its_grace_unless_it_would_reach_midnight(moment, grace):
    end = at(moment) + grace
    if end.date() == at(moment).date():
        window = window_from(moment, grace)
        assert window == Window(moment, end.time())
        assert window.contains(moment) and window.contains(end.time())
    else:
        with pytest.raises(ScheduleError, match="midnight"):
            window_from(moment, grace)


@pytest.mark.parametrize(
    ("moment", "grace", "key"),
    [
        (time(8), timedelta(0), "grace_not_positive"),
        (time(8), timedelta(minutes=-1), "grace_not_positive"),
        (time(23, 55), timedelta(minutes=5), "window_crosses_midnight"),
        (time(8), timedelta(hours=25), "window_crosses_midnight"),
        (time(8), timedelta.max, "window_crosses_midnight"),
    ],
)
def test_a_bad_grace_is_refused(moment, grace, key):
    with pytest.raises(ScheduleError) as caught:
        window_from(moment, grace)
    assert caught.value.reason.key == f"schedule.{key}"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Window(time(8), time(8)),
        lambda: Window(time(9), time(8)),
        lambda: RetryPolicy(0, timedelta(0)),
        lambda: RetryPolicy(1, timedelta(microseconds=-1)),
        lambda: decide(at(time(8)), WINDOW, WorkingDayVerdict(True), 0, POLICY),
        lambda: decide(at(time(8)), WINDOW, WorkingDayVerdict(False), 0, POLICY),
    ],
)
def test_misuse_is_a_bare_value_error(misuse):
    with pytest.raises(ValueError) as caught:
        misuse()
    assert type(caught.value) is ValueError


def test_one_attempt_with_no_backoff_is_a_valid_policy():
    policy = RetryPolicy(1, timedelta(0))
    assert decide(at(time(8)), WINDOW, WorkingDayVerdict(True), 2, policy) is Decision.GIVE_UP
