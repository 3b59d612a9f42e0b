"""Checks the promises against what really ran and what was really asked for."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tests.system.simulation.internals import life_of
from tests.system.simulation.jobs import MINUTE, SECOND, instant, local, micros, slots_of

_REASONS = ("max_runs", "deadline", "exhausted", "cancelled", "removed")
_MAX_RERUNS = 3


class BrokenPromise(AssertionError):
    pass


def require(holds, promise, *evidence):
    if not holds:
        raise BrokenPromise(" ".join([promise, *map(repr, evidence)]))


class HistoryEntry(NamedTuple):
    job: str
    key: str
    kind: str | None
    slot: int
    last_slot: int
    outcome: str
    started_at: int | None
    manual: bool
    output: str | None


@dataclass
class Life:
    """A job, from its creation until it is removed or replaced."""

    id: str
    name: str
    created: int
    declared: list = field(repr=False)
    """Each (schedule, policy) that it has had."""
    paused: bool = False
    cancelled: bool = False
    changed_at: int | None = None
    """When its first schedule ceased to hold."""
    announced: set = field(default_factory=set, repr=False)

    def schedules(self):
        return {repr(schedule) for schedule, _ in self.declared}

    def change(self, now):
        if self.changed_at is None:
            self.changed_at = now


@dataclass(eq=False)
class Claim:
    job: str
    key: str
    slot: int
    place: int
    """How many records its key had. The next one must be about this claim."""
    first_start: float
    last_start: float
    outcome: str | None = None
    forfeit: bool = False
    """Its process died or let the lease run out, so its result may be lost."""


class Oracle:
    def __init__(self):
        self.lives = {}
        self.jobs = {}
        self.absences = {}
        self.manual_runs = Counter()
        self.records = defaultdict(list)
        self.record_count = 0
        self.backfill_slots = set()
        self.backfill_claims = defaultdict(list)
        self.executions = {}

    def claimed(self, work, now):
        life, earlier = self.jobs.get(work.job), self.records[work.key]
        # A replay may name a slot of an earlier job of that name.
        is_its_own = life and (work.manual or life.id == life_of(work.key))
        require(is_its_own, "a removed job was claimed", work.key)
        schedule, policy = life.declared[-1]
        outcomes = Counter(record.outcome for record in earlier)
        require(not outcomes["succeeded"], "a slot that succeeded was claimed again", earlier)
        if policy["overlap"] != "allow":
            going = [c for c in self.executions.values() if c.job == work.job and self._is_open(c)]
            require(not going, "runs overlap", work.key, going)
        if work.manual:
            claim = Claim(work.job, work.key, work.slot, len(earlier), 0, float("inf"))
            if work.is_backfill:
                self._backfill_claimed(life, claim)
            return claim
        require(not (life.paused or life.cancelled), "a stopped job was claimed", work.key, life)
        require(not outcomes["skipped"], "a skipped slot was claimed", earlier)
        failures = outcomes["failed"] + outcomes["timed_out"]
        require(failures < policy["attempts"], "too many attempts", earlier)
        reruns = any(policy["on_crash"] == "rerun" for _, policy in life.declared)
        require(outcomes["interrupted"] <= _MAX_RERUNS * reruns, "too many reruns", earlier)
        if work.kind == "checkout":  # It outlives an edit, and a later absence.
            last_start = max(_last_start(work, *declared) for declared in life.declared)
        else:
            last_start = _last_start(work, schedule, policy)
            for job, day in self.absences.values():
                absent = job in (None, work.job) and day == local(now).date()
                require(not absent or day != local(work.slot).date(), "claimed though absent", day)
        return Claim(work.job, work.key, work.slot, len(earlier), work.slot, last_start)

    def backfilled(self, name, slots):
        self.manual_runs[name] += len(slots)
        self.backfill_slots |= {(name, slot.kind, instant(slot.at)) for slot in slots}

    def _backfill_claimed(self, life, claim):
        started = set(self.executions.values())
        going = [c for c in self.backfill_claims[life.id] if c in started and self._is_open(c)]
        require(not going, "two slots of a backfill ran at once", claim, going)
        self.backfill_claims[life.id].append(claim)

    def started(self, claim, name, now):
        require(claim.first_start <= now <= claim.last_start, "started out of time", now, claim)
        for other in self.executions.values():
            doubled = (other.key, other.place) == (claim.key, claim.place)
            require(not doubled, "a slot ran again with no record between", claim)
        self.executions[name] = claim

    def recorded(self, rows):
        for record in map(HistoryEntry._make, rows):
            self.record_count += 1
            earlier = self.records[record.key]
            if record.output:
                claim = self.executions[record.output]
                mine = (claim.key, claim.place, claim.outcome)
                found = (record.key, len(earlier), record.outcome)
                require(mine == found, "a stale or wrong result was recorded", record, claim)
            else:
                require(record.outcome in ("skipped", "interrupted"), "made-up result", record)
            over = [r for r in earlier if r.outcome in ("succeeded", "skipped")]
            replayed = record.manual and all(r.outcome == "skipped" for r in over)
            require(not over or replayed, "a slot ended twice", record, earlier)
            earlier.append(record)

    def listed(self, jobs, rows, declarations):
        names = sorted(job.name for job in jobs)
        require(names == sorted(self.jobs), "jobs were lost or came back", names, self.jobs)
        for job in jobs:
            life, busy = self.jobs[job.name], rows[job.name].busy
            if job.status == "completed":
                require(job.reason in _REASONS, "completed with no reason", job)
            else:
                wanted = "paused" if life.paused else "active"
                require(job.status == wanted, "a pause or a resume was lost", job, life)
            require(life.cancelled <= (job.status == "completed"), "a cancel was lost", job)
            require(job.status != "active" or job.next_run or busy, "no next run", job)
            if declarations:
                attempts = life.declared[-1][1]["attempts"]
                require(job.options.get("attempts", 1) == attempts, "an edit was lost", job)
            if job.next_run and not busy and life.changed_at is None:
                life.announced.add(instant(job.next_run))

    def settled(self, history, jobs, now):
        """Once faults have stopped and all work is done."""
        for name, claim in self.executions.items():
            records = self.records[claim.key][claim.place :]
            require(records, "a run left no record", claim)
            excused = claim.forfeit and records[0].outcome == "interrupted"
            require(records[0].output == name or excused, "a result was lost", claim, records)
        by_life = defaultdict(list)
        for record in map(HistoryEntry._make, history):
            by_life[life_of(record.key)].append(record)
        for name in {life.name for life in self.lives.values()}:
            keys = [r.key for r in map(HistoryEntry._make, history) if r.manual and r.job == name]
            require(len(keys) >= self.manual_runs[name], "a manual run was lost", name)
            require(len(set(keys)) <= self.manual_runs[name], "a manual run was made up", name)
        by_hand = {(r.job, r.kind, r.slot) for r in map(HistoryEntry._make, history) if r.manual}
        lost = self.backfill_slots - by_hand
        require(not lost, "a slot of a backfill left no record", lost)
        for life in self.lives.values():
            records = by_life[life.id]
            job = jobs[life.name] if self.jobs.get(life.name) is life else None
            _account(life, job, [record for record in records if not record.manual], now)

    def _is_open(self, claim):
        return len(self.records[claim.key]) <= claim.place


def _last_start(work, schedule, policy):
    ends = [float("inf")]
    if "grace" in policy:
        ends.append(work.slot + micros(policy["grace"]))
    elif work.kind == "checkin" and "checkin" in schedule:
        ends.append(work.slot + 5 * MINUTE)
    if "not_after" in schedule:
        ends.append(instant(schedule["not_after"]) + SECOND - 1)
    return min(ends)


def _account(life, job, records, now):
    """Each slot is in history, under one key."""
    spans = sorted({(r.kind or "", r.slot, r.last_slot, r.key) for r in records})
    for one, other in pairwise(spans):
        require(one[0] != other[0] or one[2] < other[1], "a slot has two keys", one, other)
    ran = {r.key for r in records if r.outcome != "skipped" and r.kind != "checkout"}
    caps = [schedule.get("max_runs", float("inf")) for schedule, _ in life.declared]
    require(len(ran) <= max(caps), "max_runs was overshot", life, ran)
    if job and not any("checkin" in schedule for schedule, _ in life.declared):
        require(job.run_count == len(ran), "the count is wrong", job, ran)
    schedule, until = life.declared[0][0], life.changed_at or now
    newest = max((last for _, _, last, _ in spans), default=life.created)
    if "max_runs" in schedule and not (job and job.status == "active" and not life.changed_at):
        # Past the cap there are no slots; up to the newest one recorded there must be no hole.
        due = (last for kind, _, last, _ in spans if last <= until and kind != "checkout")
        until = max(due, default=life.created) if len(life.schedules()) == 1 else life.created
    slots = slots_of(schedule, life.created, max(until, newest))
    for at in life.announced:
        found = any(first <= at <= last for _, first, last, _ in spans)
        require(found or at > until, "an announced moment was redrawn", life, at)
    if slots is None:
        return
    for kind, at in slots:
        found = any(k == (kind or "") and first <= at <= last for k, first, last, _ in spans)
        require(found or at > until, "a slot left no record", life, kind, at)
    for record in records if life.changed_at is None else ():
        ends = {(record.kind, record.slot), (record.kind, record.last_slot)}
        require(ends <= set(slots), "a record names no slot of its job", record)
