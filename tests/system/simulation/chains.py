"""Chains under the same faults: each run of a parent gives each child one slot."""

import json
import logging
from collections import Counter
from random import Random
from unittest.mock import Mock, patch

from tests.system.simulation.internals import KEPT_A_LANE
from tests.system.simulation.jobs import ZONE, random_policy
from tests.system.simulation.oracle import Claim, Oracle, require
from tests.system.simulation.world import World

_STEPS = 200
# Each child's parent, and the outcome that it follows.
_CHILDREN = {
    "b": ("a", "succeeded"),
    "c": ("a", "any"),
    "d": ("b", "failed"),
    "e": ("b", "succeeded"),
}


class _ChainsOnly(Oracle):
    """The usual oracle expects each job to have slots of its own."""

    def claimed(self, work, now):
        return Claim(work.job, work.key, work.slot, 0, 0, float("inf"))

    def started(self, claim, name, now):
        pass


class ChainWorld(World):
    def run(self):
        self.oracle, self.groups = _ChainsOnly(), Mock()  # No job here has a group.
        policy = random_policy(self.rng, self.pace)
        self.user.add("a", every=f"{self.pace}m", command="true", timezone=ZONE.key, **policy)
        for name in _CHILDREN:
            self.user.add(name, **self._child_options(name))
        weights = {self.work: 70, self.wait: 20, self.operate: 6, self.stall: 2}
        weights |= {self.crash: 3, self.stop: 1, self.jump: 1}
        for step in self.rng.choices(list(weights), list(weights.values()), k=_STEPS):
            step()
        self._settle()
        for name in _CHILDREN:
            self._check_slots(name)

    def check(self, after_request=False):
        pass

    def operate(self):
        name = self.rng.choice(["a", *_CHILDREN])
        if name == "a":
            self.request(self.user.trigger, name)
        else:
            self.request(self.user.add, name, **self._child_options(name))

    def _child_options(self, name):
        parent, outcome = _CHILDREN[name]
        return {
            "follows": parent,
            "follows_outcome": outcome,
            "delay": self.rng.choice(["0s", f"0s..{3 * self.pace}m"]),
            "attempts": self.rng.randint(1, 3),
            "call": "app:work",
            "timezone": ZONE.key,
        }

    def _settle(self):
        self.fault_rate = 0
        self.user_connection.fault = None
        self.user.cancel("a")
        for process in self.processes:
            process.node.deploy()
        self.wait(max(0, self.latest - self.clock.now()))
        for _ in range(200):
            self.wait(self.lease * 2 // 3)
            self.drain()
            if all(job.status == "completed" for job in self.user.jobs()):
                return
        require(False, "a chain never ended", self.user.jobs())

    def _check_slots(self, name):
        parent, wanted = _CHILDREN[name]
        by_key = {}
        for key, outcome, reason, _ in self.machine.links(parent):
            by_key.setdefault(key, []).append(reason or outcome)
        ended = {key: _ending(outcomes) for key, outcomes in by_key.items()}
        owed = [key for key, how in ended.items() if how and wanted in (how, "any")]
        links = [(k, why, json.loads(up)[1]) for k, _, why, up in self.machine.links(name)]
        slots = {key: follows for key, reason, follows in links if reason != "skip_upstream"}
        require(Counter(slots.values()) == Counter(owed), "a child's slots are wrong", name)
        if wanted == "succeeded":
            skips = Counter(follows for _, reason, follows in links if reason == "skip_upstream")
            failed = [key for key, how in ended.items() if how == "failed"]
            require(all(skips[key] == 1 for key in failed), "a failure was not passed on", name)
        self.seen["child slot"] += len(slots)


def _ending(outcomes):
    """None if the slot never ran, or the job declined it."""
    if outcomes[-1] == "skip_by_job" or all(each.startswith("skip") for each in outcomes):
        return None
    return {"succeeded": "succeeded", "skip_cancelled": "stopped"}.get(outcomes[-1], "failed")


def simulate_chains(seed, trace=None):
    with (
        patch("os.urandom", Random(f"ids {seed}").randbytes),
        patch(KEPT_A_LANE, [1, 2, 32][seed % 3]),
        patch("whenabouts.engine.chains.CHILDREN_A_TICK", [1, 64][seed % 2]),
        patch.object(logging.getLogger("whenabouts"), "disabled", True),
    ):
        try:
            world = ChainWorld(seed, [] if trace is None else trace)
            world.run()
        except Exception as error:
            error.add_note(f"Seed {seed} of the simulation of chains.")
            raise
    return world
