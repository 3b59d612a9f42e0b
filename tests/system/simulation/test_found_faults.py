"""The shortest way to each fault that the simulation is meant to keep out."""

from datetime import UTC, datetime

import pytest

from tests.system.simulation.jobs import MINUTE
from whenabouts import ScheduleError, Skip
from whenabouts.testing import FakeScheduler

PAIR = {"checkin": "07:30..07:40", "checkout": "16:30..16:40"}


@pytest.fixture
def s():
    with FakeScheduler(now="2027-01-08T07:00:00Z", timezone="UTC", seed="fixed") as scheduler:
        yield scheduler


def test_a_cancelled_job_can_be_removed_while_its_attempt_runs(s):
    def work():
        s.cancel("job")
        s.remove("job")

    s.add("job", every="1m", call=work)
    assert [record.outcome for record in s.advance("5m")] == ["succeeded"]
    assert s.jobs() == []


def test_a_slot_replayed_ahead_of_its_time_is_not_replayed_again(s):
    s.add("job", call=lambda: None, **PAIR)
    s.advance("1h")
    s.pause("job")
    dropped = s.history("job")[0]
    assert dropped.slot > s.now
    s.replay("job", dropped.key)
    s.advance("1m")
    with pytest.raises(ScheduleError, match="succeeded"):
        s.replay("job", dropped.key)


def test_a_job_whose_last_checkout_will_be_skipped_still_names_that_moment(s):
    s.add("job", call=lambda: None, not_after="2027-01-08", **PAIR)
    s.add_absence("2027-01-08")
    s.advance("1h")
    job = s.get("job")
    assert job.status == "active"
    assert s.advance("1d")[0].slot == job.next_run


def test_an_edit_keeps_the_slots_that_wait_for_a_place_under_the_cap(s):
    def work():
        if s.now.minute == 1:
            s.sleep("150s")
            s.add("job", every="1m", max_runs=1, attempts=2, call=work)
            raise Skip("not this time")

    s.add("job", every="1m", max_runs=1, call=work)
    slots = sorted(record.slot for record in s.advance("10m"))
    assert slots[:2] == [datetime(2027, 1, 8, 7, minute, tzinfo=UTC) for minute in (1, 2)]


def test_a_replay_never_takes_a_slot_that_has_yet_to_fire(s):
    s.add("job", every="1m", grace="1s", call=lambda: None)
    s.downtime("630s")
    s.advance("1s")
    s._clock.jump(-9 * MINUTE)
    s.add("job", once="2027-01-08T07:05:30Z", call=lambda: None, if_exists="replace")
    with pytest.raises(ScheduleError):
        s.replay("job", "2027-01-08T07:05:30Z")
    s.replay("job")
    keys = [record.key for record in s.advance("10m") if record.outcome == "succeeded"]
    assert len(keys) == len(set(keys)) == 2
