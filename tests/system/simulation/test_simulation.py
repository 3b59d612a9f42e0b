from collections import Counter

import pytest

from tests.system.simulation.__main__ import main
from tests.system.simulation.internals import FENCE, REVISION_CHECK, STOP
from tests.system.simulation.oracle import BrokenPromise
from tests.system.simulation.world import simulate
from whenabouts.engine.engine import Engine
from whenabouts.store.sql import Sql

CHUNK = 75
EVENTS = {"crash", "stop", "stall", "lost lease", "lost answer", "rollback", "release", "decline"}
EVENTS |= {"jump back", "jump forward", "add", "pause", "resume", "cancel", "remove", "trigger"}
EVENTS |= {"replay", "add_absence", "remove_absence", "start"}
EVENTS |= {"stopped an attempt", "heard a stop"}
EVENTS |= {"skips", "rule fault", "spawn unable", "queued runs", "wait list"}
EVENTS |= {"backfill"}
EVENTS |= {"group filled", "rate used up"}


@pytest.mark.parametrize("first", range(0, 225, CHUNK))
def test_the_promises_hold_through_every_kind_of_fault(first):
    seen = Counter()
    for seed in range(first, first + CHUNK):
        seen += simulate(seed).seen
    assert seen.keys() >= EVENTS


def test_a_seed_replays_exactly():
    one, other = simulate(7), simulate(7)
    assert one.trace == other.trace != simulate(8).trace
    assert one.machine.history() == other.machine.history()


def first_failure(about=""):
    for seed in range(CHUNK):
        try:
            simulate(seed)
        except BrokenPromise as error:
            if about in str(error):
                return seed, str(error)
    pytest.fail("the simulation saw nothing wrong")


def test_it_catches_an_engine_without_the_fence(monkeypatch):
    def whoever_holds_it(job, key, token):
        return next((run for run in job.runs if run.key == key), None)

    monkeypatch.setattr(FENCE, whoever_holds_it)
    assert "stale" in first_failure("stale")[1]


def test_it_catches_an_engine_without_the_revision_check_and_says_how_to_replay(
    monkeypatch, capsys
):
    monkeypatch.setattr(REVISION_CHECK, lambda stored, revision: True)
    seed, promise = first_failure()
    assert main(["--first", str(seed), "--seeds", "1"]) == 1
    printed = capsys.readouterr().out
    assert promise in printed
    assert f"python -m tests.system.simulation --first {seed} --seeds 1" in printed


def test_it_catches_a_backfill_that_runs_its_slots_side_by_side(monkeypatch):
    monkeypatch.setattr("whenabouts.rules.job.overlap._backfill_behind_first", lambda job: set())
    assert "at once" in first_failure("at once")[1]


@pytest.mark.parametrize(
    ("promise", "method", "forgetful"),
    [
        ("limit", "count_running", lambda self, names: {}),
        ("rate", "recent_starts", lambda self, wanted, now: {pair: [] for pair in wanted}),
    ],
)
def test_it_catches_a_group_that_loses_count(monkeypatch, promise, method, forgetful):
    monkeypatch.setattr(f"whenabouts.store.tables.groups.GroupTable.{method}", forgetful)
    assert f"{promise} was exceeded" in first_failure(f"{promise} was exceeded")[1]


def test_it_catches_an_engine_that_forgets_a_stop(monkeypatch):
    monkeypatch.setattr(STOP, lambda job, key, context: [])
    assert "stop" in first_failure("stop")[1]


def test_the_promises_hold_when_a_tick_writes_in_parts_as_on_postgresql(monkeypatch):
    read_early, lock_due_early = [], Engine._lock_due_early

    def noted(*arguments):
        rows = lock_due_early(*arguments)
        read_early.extend(rows)
        return rows

    monkeypatch.setattr(Sql, "write_ahead", 1)
    monkeypatch.setattr(Engine, "_lock_due_early", noted)
    for seed in range(20):
        simulate(seed)
    assert read_early
