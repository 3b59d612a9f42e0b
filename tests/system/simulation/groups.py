"""Puts the jobs of every fourth seed in groups, and checks their limits and rates."""

from random import Random

from tests.system.simulation.jobs import MINUTE
from tests.system.simulation.oracle import require


class Groups:
    def __init__(self, seed, beat, oracle, say):
        self._rng = Random(f"groups {seed}") if seed % 4 == 3 else None
        self._beat, self._oracle, self._say = beat, oracle, say
        self._group_of = {}
        self._claimed_at = {}
        self._batch = {}

    def random_options(self):
        rng = self._rng
        if rng is None:
            return {}
        rate = f"{rng.randint(1, 3)}/{rng.randint(1, 2) * self._beat // MINUTE}m"
        rules = [{}, {"group_limit": 2}, {"group_rate": rate}]
        rules.append({"group_limit": 1, "group_rate": rate})
        return {"group": rng.choice("gggh"), **rng.choice(rules)}

    def clock_was_set(self):
        """A period has no meaning across a jump."""
        self._claimed_at.clear()

    def new_tick(self):
        self._batch.clear()

    def claimed(self, claim, unstarted, now):
        _, policy = self._oracle.jobs[claim.job].declared[-1]
        if "group" not in policy:
            return
        made = [*self._oracle.executions.values(), *unstarted]
        others = [other for other in made if self._group_of.get(other) == policy["group"]]
        # The claims of one tick come in no order, which matters only between unlike rules.
        rules = self._batch[claim] = (policy.get("group_limit"), policy.get("group_rate"))
        others = [other for other in others if self._batch.get(other, rules) == rules]
        if limit := policy.get("group_limit", "group_rate" not in policy):
            going = [c for c in others if len(self._oracle.records[c.key]) <= c.place]
            require(len(going) < limit, "a group's limit was exceeded", claim, going)
            if len(going) + 1 == limit:
                self._say("group filled")
        if "group_rate" in policy:
            most, minutes = map(int, policy["group_rate"].removesuffix("m").split("/"))
            recent = [c for c in others if self._claimed_at.get(c, 0) > now - minutes * MINUTE]
            require(len(recent) < most, "a group's rate was exceeded", claim, recent)
            if len(recent) + 1 == most:
                self._say("rate used up")
        self._group_of[claim], self._claimed_at[claim] = policy["group"], now
