from collections import Counter

import pytest

from tests.system.simulation.chains import simulate_chains
from tests.system.simulation.oracle import BrokenPromise
from whenabouts.store.tables.chains import ChainTable


def test_each_parent_run_gives_one_child_slot_through_every_kind_of_fault():
    seen = sum((simulate_chains(seed).seen for seed in range(12)), Counter())
    assert seen["child slot"] > 100
    assert seen.keys() >= {"crash", "lost answer", "rollback", "lost lease"}


def test_it_catches_an_event_that_is_lost(monkeypatch):
    add = ChainTable.add_events

    def spoil_the_third(self, rows):
        empty = "[null,null,null,false]"
        add(self, [row._replace(event=empty) if row.number == 3 else row for row in rows])

    monkeypatch.setattr(ChainTable, "add_events", spoil_the_third)
    with pytest.raises(BrokenPromise, match=r"slots are wrong|not passed on"):
        for seed in range(10):
            simulate_chains(seed)
