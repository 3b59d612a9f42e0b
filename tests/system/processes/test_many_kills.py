import os
import random
from collections import Counter

from tests.system.processes.site import due_job
from tests.system.processes.work import LINE
from tests.waiting import eventually

JOBS, PROCESSES, KILLS = 5_000, 3, 50
EFFECTS_PER_KILL = 80


def test_5000_jobs_on_three_processes_come_through_50_kills(site):
    names = [f"job-{number}" for number in range(JOBS)]
    site.scheduler.add_many(due_job(name, "paced") for name in names)
    effects, allowance = site.folder / "effects", site.folder / "allowance"
    allowance.touch()
    fleet, killed, dice = {}, [], random.Random(1)

    def start():
        process = site.start("--workers", "4", lease="3s")
        fleet[process.pid] = process

    def caught(after):
        assert [process.log for process in fleet.values() if process.poll() is not None] == []
        return effects.stat().st_size >= after * LINE and list(site.folder.glob("caught-*"))

    for _ in range(PROCESSES):
        start()
    for kill in range(KILLS):
        # The allowance keeps work for every kill, and the bait finds a process in the midst of it.
        (site.folder / "bait").touch()
        os.truncate(allowance, (kill + 1) * EFFECTS_PER_KILL * LINE)
        progress = kill * EFFECTS_PER_KILL + dice.randrange(1, EFFECTS_PER_KILL)
        (mark,) = eventually(lambda after=progress: caught(after))
        killed.append(int(mark.name.removeprefix("caught-")))
        fleet.pop(killed[-1]).crash()
        mark.unlink()
        start()
    os.truncate(allowance, 10 * JOBS * LINE)
    eventually(lambda: not site.scheduler.jobs(status="active", limit=1), timeout=200)
    for process in fleet.values():
        process.says("Running on")
        process.stop()

    history, done = site.scheduler.history(limit=0), site.effects()
    assert Counter(r.job for r in history if r.outcome == "succeeded") == Counter(names)
    assert {record.outcome for record in history} == {"succeeded", "interrupted"}
    assert len(site.scheduler.jobs(status="completed")) == JOBS
    keys = {(record.job, record.key) for record in history}
    assert len(keys) == JOBS
    assert {(effect.job, effect.key) for effect in done} == keys

    interruptions = Counter(r.key for r in history if r.outcome == "interrupted")
    repeats = Counter(effect.key for effect in done) - Counter(key for _, key in keys)
    assert repeats - interruptions == Counter()
    # Every kill cut a run short.
    assert {effect.pid for effect in done if effect.key in repeats} >= set(killed)
