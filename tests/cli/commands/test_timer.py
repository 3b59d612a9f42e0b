"""`checkin` and `checkout`, on a real clock that is set to a chosen wall time."""

from datetime import datetime

import pytest

from whenabouts import Scheduler
from whenabouts.clock import Clock
from whenabouts.rules.instants import to_instant

# With this seed, Thursday 2028-02-24 draws 07:55 and 17:00.
JOBS = """\
timezone = "UTC"

[jobs.work]
session = "9h"
seed = "example"
command = "echo $WHENABOUTS_KIND >> done.txt; test ! -e broken"

[jobs.other]
every = "1s"
command = "echo other >> done.txt"
"""


class SetClock(Clock):
    offset = 0

    def now(self):
        return super().now() + self.offset

    def set(self, wall):
        self.offset = to_instant(datetime.fromisoformat(f"2028-02-{wall}Z")) - Clock().now()


@pytest.fixture
def clock(monkeypatch, folder):
    (folder / "whenabouts.toml").write_text(JOBS)
    clock = SetClock()
    clock.set("24T06:00")
    monkeypatch.setattr(Scheduler, "_clock", clock)
    return clock


@pytest.fixture
def done(folder, clock, cli):
    assert cli("apply").status == 0
    path = folder / "done.txt"
    return lambda: path.read_text().split() if path.exists() else []


def test_each_half_waits_for_its_moment_and_runs_once(cli, clock, done):
    for kind, wall, moment in [("checkin", "07:54:59", "07:55"), ("checkout", "16:59:59", "17:00")]:
        clock.set(f"24T{wall}")
        (record,) = cli(kind, "work", "--json").json
        assert record["slot"] == f"2028-02-24T{moment}:00Z"
        assert record["started_at"].startswith(f"2028-02-24T{moment}")
        again = cli(kind, "work")
        assert (again.status, "not run again" in again.out) == (0, True)
    assert done() == ["checkin", "checkout"]


def test_a_dry_run_names_the_moment_and_writes_nothing(cli, clock, folder):
    assert "would run at 2028-02-24 17:00" in cli("checkout", "work", "--dry-run").out
    (slot,) = cli("checkin", "work", "--dry-run", "--json").json
    assert (slot["at"], slot["decision"]) == ("2028-02-24T07:55:00Z", "run")
    assert [path.name for path in folder.iterdir()] == ["whenabouts.toml"]


def test_a_missed_window_is_a_failure_and_force_runs_it_by_hand(cli, clock, done):
    clock.set("24T09:00")
    late = cli("checkin", "work")
    assert (late.status, "too late" in late.out, done()) == (1, True, [])
    (record,) = cli("checkin", "work", "--force", "--json").json
    assert (record["manual"], record["kind"], done()) == (True, "checkin", ["checkin"])


def test_force_inside_the_window_runs_only_the_manual_run(cli, clock, done):
    clock.set("24T07:56")
    assert cli("checkout", "work", "--force").status == 0
    assert done() == ["checkout"]


@pytest.mark.parametrize(("day", "why"), [("26", "not a working day"), ("25", "vacation")])
def test_a_day_off_is_said_at_once(cli, clock, done, day, why):
    cli("absence", "add", "2028-02-24..2028-02-25", "--all")
    clock.set(f"{day}T06:00")
    reply = cli("checkin", "work")
    assert (reply.status, why in reply.out, done()) == (0, True, [])


def test_a_failing_action_exits_1(cli, clock, done, folder):
    (folder / "broken").touch()
    clock.set("24T07:56")
    assert [cli("checkin", "work").status for _ in range(2)] == [1, 1]
    assert done() == ["checkin"]


def test_a_check_in_called_after_the_check_out_is_due_does_not_run_it(cli, clock, done):
    clock.set("24T17:05")
    assert (cli("checkin", "work").status, done()) == (1, [])
    assert (cli("checkout", "work").status, done()) == (0, ["checkout"])


def test_a_job_that_is_no_pair_is_refused(cli, done):
    reply = cli("checkin", "other")
    assert (reply.status, "no check-in" in reply.err) == (2, True)


def test_a_checkout_still_owed_on_a_day_off_is_the_one_that_runs(cli, clock, done, folder):
    (folder / "whenabouts.toml").write_text(
        JOBS.replace("session", "calendar = { days_off = 2028-02-25 }\nsession")
    )
    clock.set("24T07:55")
    assert cli("checkin", "work").status == 0
    clock.set("25T00:05")
    answer = cli("explain", "work", "--json").json
    assert (answer["kind"], answer["slot"]) == ("checkout", "2028-02-24T17:00:00Z")
    (record,) = cli("checkout", "work", "--json").json
    assert (record["slot"], done()) == ("2028-02-24T17:00:00Z", ["checkin", "checkout"])


def test_a_checkout_left_over_does_not_stand_in_for_todays(cli, clock, done):
    clock.set("24T07:55")
    assert cli("checkin", "work").status == 0
    clock.set("25T06:00")
    assert cli("checkout", "work", "--dry-run", "--json").json[0]["at"].startswith("2028-02-25")
