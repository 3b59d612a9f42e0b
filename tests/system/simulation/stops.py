"""Checks that a run which was stopped stays stopped, whatever happens to its process."""

from tests.system.simulation.oracle import require


class Stops:
    def __init__(self, oracle):
        self._oracle = oracle
        self._stopped = set()

    def asked(self, job):
        """Returns whether an attempt had started and had no record yet."""
        oracle = self._oracle
        going = {c for c in oracle.executions.values() if c.job == job and oracle._is_open(c)}
        self._stopped |= going
        return bool(going)

    def claimed(self, work):
        stopped = any(claim.key == work.key for claim in self._stopped)
        require(work.manual or not stopped, "a stopped run was tried again", work.key)

    def settled(self, reasons):
        """`reasons` has those of each key's records, in order."""
        for claim in self._stopped:
            record = self._oracle.records[claim.key][claim.place]
            is_marked = reasons[claim.key][claim.place] == "stopped"
            require(is_marked == (record.outcome == "interrupted"), "a stop was lost", record)
