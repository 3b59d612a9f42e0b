"""Several engines and a user on one store, with every choice drawn from one seed."""

import logging
from collections import Counter
from contextlib import nullcontext, suppress
from datetime import timedelta
from random import Random
from unittest.mock import patch

from tests.system.simulation.groups import Groups
from tests.system.simulation.internals import (
    AFTER_COMMIT,
    BEFORE_COMMIT,
    KEPT_A_LANE,
    RULES,
    Machine,
    Node,
)
from tests.system.simulation.jobs import MINUTE, START, ZONE, local, random_policy, random_schedule
from tests.system.simulation.oracle import BrokenPromise, Life, Oracle, require
from tests.system.simulation.stops import Stops
from whenabouts import JobNotFound, ScheduleError, StoreError

_STEPS = 180
_NAMES = ("a", "b", "c", "d")
_OUTCOMES = ["succeeded"] * 6 + ["failed"] * 3 + ["timed_out", "skipped"]
_OPERATIONS = ["edit", "policy", "same", "replace", "pause", "resume", "resume", "cancel"]
_OPERATIONS += ["remove", "trigger", "replay", "absence", "end_absence"]
_OPERATIONS += ["backfill"]
_OPERATIONS += ["stop_run", "stop_run"]
_LONGEST_BACKFILL = 50
_ROUNDS_TO_SETTLE = 2_000


class Process:
    def __init__(self, name, machine, workers, lease, able):
        self.name, self.workers = name, workers
        self.node = Node(machine, workers, lease, able)
        self.queued, self.running, self.done = [], [], []
        self.claims = {}
        self.renewed_at = machine.clock.now()
        self.stalled_until = 0

    def forfeit(self):
        for claim in self.claims.values():
            claim.forfeit = True


class World:
    def __init__(self, seed, trace):
        self.rng = rng = Random(seed)
        self.trace = trace
        self.seen = Counter()
        self.pace = rng.choice([1, 20])
        self.beat = self.pace * MINUTE
        self.lease = 3 * self.beat
        self.fault_rate = rng.choice([0.05, 0.15, 0.4])
        self.machine = Machine(START, rng.random)
        self.clock = self.machine.clock
        self.user, self.user_connection = self.machine.client()
        self.oracle = Oracle()
        self.stops = Stops(self.oracle)
        self.groups = Groups(seed, self.beat, self.oracle, self.say)
        self.rows = {}
        self.latest = START
        self.processes = [self.spawn() for _ in range(rng.randint(2, 3))]

    def run(self):
        for name in _NAMES[:3]:
            self.declare(name, "replace")
        weights = {self.work: 60, self.wait: 24, self.operate: 9, self.stall: 2}
        weights |= {self.crash: 1.5, self.stop: 1, self.jump: 1.5, self.skips: 8}
        for step in self.rng.choices(list(weights), list(weights.values()), k=_STEPS):
            step()
            self.seen.update(self.machine.uses())
        self.calm_down()

    def say(self, event, *details):
        self.seen[event] += 1
        self.trace.append((self.clock.now(), event, *details))

    def check(self, after_request=False):
        self.oracle.recorded(self.machine.history(self.oracle.record_count))
        rows = self.machine.rows()
        if after_request or rows != self.rows:
            self.oracle.listed(self.user.jobs(), rows, declarations=after_request)
        self.rows = rows

    def fault(self):
        if self.rng.random() < self.fault_rate:
            return self.rng.choice([BEFORE_COMMIT, AFTER_COMMIT, self.rng.randrange(16)])
        return None

    def spawn(self):
        self.say("spawn")
        name, able = f"p{self.seen['spawn']}", self.rng.random() < 0.75
        if not able:
            self.say("spawn unable", name)
        return Process(name, self.machine, self.rng.randint(1, 4), self.lease, able)

    def skips(self, process=None):
        process = process or self.rng.choice(self.processes)
        process.node.connection.fault = self.fault()
        self.say("skips", process.name)
        with suppress(StoreError):
            process.node.record_skips()
        self.check()

    def wait(self, length=None):
        if length is None:
            length = self.rng.choice([self.beat // 2, self.beat, self.rng.randrange(self.beat)])
        self.clock.run_until(self.clock.now() + length)
        self.note_lapses()

    def jump(self):
        length = self.rng.randint(-12 * self.beat, 12 * self.beat)
        if self.pace > 1 and self.rng.random() < 0.3:
            length = 60 * self.beat
        self.latest = max(self.latest, self.clock.now())
        self.say("jump forward" if length > 0 else "jump back", length)
        self.clock.jump(length)
        self.groups.clock_was_set()
        self.note_lapses()

    def note_lapses(self):
        for process in self.processes:
            if self.clock.now() > process.renewed_at + self.lease:
                process.forfeit()

    def stall(self):
        process = self.rng.choice(self.processes)
        process.stalled_until = self.clock.monotonic() + self.rng.randint(1, 3) * self.lease
        self.say("stall", process.name)

    def crash(self, process=None):
        process = process or self.rng.choice(self.processes)
        self.say("crash", process.name)
        process.forfeit()
        self.processes[self.processes.index(process)] = self.spawn()

    def stop(self):
        process = self.rng.choice(self.processes)
        self.say("stop", process.name)
        self.interrupt(process)
        if not self.tick(process, None, leave=True):
            process.forfeit()
        self.processes[self.processes.index(process)] = self.spawn()

    def interrupt(self, process):
        for work in list(process.running):
            self.finish(process, work, "interrupted")
        self.release(process)

    def release(self, process):
        for work in process.queued:
            self.say("release", process.name, work.key)
        process.done += process.queued
        process.queued = []

    def work(self):
        rng, process = self.rng, self.rng.choice(self.processes)
        if process.stalled_until > self.clock.monotonic():
            return
        stopped = process.node.stopped(process.running) if rng.random() < 0.5 else ()
        for work in stopped:
            self.say("heard a stop", process.name, work.key)
            self.finish(process, work, "interrupted")
        for work in list(process.running):
            if rng.random() < 0.5:
                self.finish(process, work, rng.choice(_OUTCOMES))
        if rng.random() < 0.1:
            self.release(process)
        free = max(0, process.workers - len(process.running) - len(process.queued))
        if not self.tick(process, free, rng.choice([0, 0, 2])) and rng.random() < 0.15:
            self.crash(process)
        elif rng.random() < 0.8:
            self.start_queued(process)

    def start_queued(self, process):
        while process.queued and len(process.running) < process.workers:
            work, name = process.queued.pop(0), f"execution {self.seen['start']}"
            if work.start("succeeded", name):
                self.say("start", process.name, work.job, work.key, name)
                self.oracle.started(process.claims[work], name, self.clock.now())
                process.running.append(work)
            else:
                self.say("decline", process.name, work.key)
                process.done.append(work)

    def finish(self, process, work, outcome):
        self.say("finish", process.name, work.key, outcome)
        work.finish(outcome)
        process.claims[work].outcome = outcome
        process.running.remove(work)
        process.done.append(work)

    def tick(self, process, free, ahead=0, leave=False):
        """Whether the process heard that it committed."""
        connection = process.node.connection
        connection.fault = fault = self.fault()
        finished, process.done = process.done, []
        rule = nullcontext()
        if not leave and self.rng.random() < self.fault_rate / 4:
            self.say("rule fault", process.name)
            rule = patch(self.rng.choice(RULES), side_effect=AttributeError("injected"))
        try:
            with rule:
                claimed, lost_lease = process.node.tick(finished, free, ahead, leave)
        except StoreError:
            claimed, lost_lease = None, False
            self.say("lost answer" if connection.landed else "rollback", process.name, fault)
        else:
            self.say("tick", process.name, [work.key for work in claimed])
        if connection.landed:
            process.renewed_at = self.clock.now()
        self.check()
        if lost_lease:
            self.say("lost lease", process.name)
            if self.rng.random() < 0.5:  # Otherwise its functions run to their end regardless.
                self.interrupt(process)
        self.groups.new_tick()
        for work in claimed or ():
            self.stops.claimed(work)
            process.claims[work] = self.oracle.claimed(work, self.clock.now())
            self.groups.claimed(process.claims[work], self.waiting_claims(), self.clock.now())
            process.queued.append(work)
        return claimed is not None

    def waiting_claims(self):
        return [process.claims[work] for process in self.processes for work in process.queued]

    def request(self, method, *arguments, **options):
        """Whether it took effect, which only the store knows when the answer is lost."""
        connection = self.user_connection
        connection.fault, connection.landed = self.fault(), False
        with suppress(StoreError, ScheduleError, JobNotFound):
            method(*arguments, **options)
        connection.fault = None
        self.say(method.__name__ if connection.landed else "refused", arguments, options)
        return connection.landed

    def operate(self):
        rng, oracle, user = self.rng, self.oracle, self.user
        name, operation = rng.choice(_NAMES), rng.choice(_OPERATIONS)
        life = oracle.jobs.get(name)
        if life is None or operation in ("edit", "policy", "same", "replace"):
            self.declare(name, operation)
        elif operation == "backfill":
            self.backfill(name)
        elif operation == "stop_run":
            if self.request(user.stop_run, name) and self.stops.asked(name):
                self.say("stopped an attempt", name)
        elif operation == "absence":
            day = local(self.clock.now()).date() + timedelta(days=rng.randrange(2))
            job = rng.choice([name, name, None])
            if self.request(user.add_absence, day, jobs=job):
                oracle.absences[max(absence.id for absence in user.absences())] = (job, day)
        elif operation == "end_absence":
            if oracle.absences and self.request(user.remove_absence, min(oracle.absences)):
                del oracle.absences[min(oracle.absences)]
        elif self.request(getattr(user, operation), name):
            if operation in ("pause", "resume"):
                life.paused = operation == "pause"
            elif operation in ("trigger", "replay"):
                oracle.manual_runs[name] += 1
            else:
                life.change(self.clock.now())
                if operation == "remove":
                    del oracle.jobs[name]
                else:
                    job = user.get(name)
                    require(job.status == "completed", "a cancel was lost", job)
                    life.cancelled = job.reason == "cancelled"  # Or it had ended by itself.
        self.check(after_request=True)

    def backfill(self, name):
        day = local(self.clock.now()).date() - timedelta(days=self.rng.randrange(2))
        try:
            # The answer to the real request may be lost, so a dry run says what it will queue.
            slots = self.user.backfill(name, day, dry_run=True)
        except ScheduleError:
            return
        if 0 < len(slots) <= _LONGEST_BACKFILL and self.request(self.user.backfill, name, day):
            self.oracle.backfilled(name, slots)

    def declare(self, name, operation):
        now, life = self.clock.now(), self.oracle.jobs.get(name)
        schedule, policy = life.declared[-1] if life else (None, None)
        if life is None or operation in ("edit", "replace"):
            schedule = random_schedule(self.rng, now, self.pace)
        if life is None or operation in ("policy", "replace"):
            policy = random_policy(self.rng, self.pace)
            policy |= self.groups.random_options()
        options = {**schedule, **policy, "timezone": ZONE.key}
        options |= {"call": "app:work"} if name in _NAMES[:2] else {"command": "true"}
        if_exists = "replace" if operation == "replace" else "update"
        if not self.request(self.user.add, name, if_exists=if_exists, **options):
            return
        if life and (operation == "replace" or schedule != life.declared[-1][0]):
            life.change(now)
        if life is None or operation == "replace":
            life = Life(self.machine.rows()[name].life, name, now, [])
            require(life.id not in self.oracle.lives, "a new job has an old job's keys", life)
            self.oracle.jobs[name] = self.oracle.lives[life.id] = life
        life.declared.append((schedule, policy))

    def calm_down(self):
        """With no more faults, every lease and backlog must run out."""
        self.say("calm")
        self.fault_rate = 0
        for process in self.processes:
            process.node.deploy()
        self.wait(MINUTE)  # A job that met a fault in a rule is tried again a little later.
        # What was queued before the clock went back waits for the clock to get there again.
        self.wait(max(0, self.latest - self.clock.now()))
        for _ in range(6):
            self.drain()
            self.wait(self.lease * 2 // 3)
        for name, life in self.oracle.jobs.items():
            # Slots may fall due faster than a rate allows, and then a backlog would never end.
            schedule, policy = life.declared[-1]
            if "group_rate" in policy:
                life.declared.append((schedule, policy | {"group_rate": "1000/1m"}))
                self.declare(name, "same")
        for _ in range(_ROUNDS_TO_SETTLE):
            self.drain()
            rows = self.machine.rows()
            if not any(row.busy for row in rows.values()):
                break
            self.wait(self.lease * 2 // 3)
        require(not any(row.busy for row in rows.values()), "work never settled", rows)
        require(rows.keys() == self.oracle.jobs.keys(), "a removed job was left behind", rows)
        jobs = {job.name: job for job in self.user.jobs()}
        self.stops.settled(self.machine.reasons())
        self.oracle.settled(self.machine.history(), jobs, self.clock.now())

    def drain(self):
        for process in self.processes:
            for _ in range(_ROUNDS_TO_SETTLE):
                while process.queued or process.running:
                    self.start_queued(process)
                    for work in list(process.running):
                        self.finish(process, work, "succeeded")
                self.skips(process)
                self.tick(process, len(_NAMES))
                if not (process.queued or process.done):
                    break
            else:
                raise BrokenPromise("a process claims for ever")


def simulate(seed, trace=None):
    """Runs one seed and returns its world. What happens is appended to `trace`."""
    logger = logging.getLogger("whenabouts")
    with (
        patch("os.urandom", Random(f"ids {seed}").randbytes),
        # So few that the backlogs of a short run overflow.
        patch(KEPT_A_LANE, [1, 2, 32][seed % 3]),
        patch.object(logger, "disabled", True),
    ):
        try:
            world = World(seed, [] if trace is None else trace)
            world.run()
        except Exception as error:
            replay = f"python -m tests.system.simulation --first {seed} --seeds 1 --trace"
            error.add_note(f"Seed {seed}. Replay it with: {replay}")
            raise
    return world
