import os
from collections import Counter

from tests.system.processes.site import due_job
from tests.system.processes.work import LINE
from tests.waiting import eventually

CHAINS, PROCESSES, KILLS = 500, 3, 50
EFFECTS_PER_KILL = 20


def test_500_chains_of_three_each_end_once_through_50_kills(site):
    jobs = []
    for number in range(CHAINS):
        jobs.append(head := due_job(f"a{number}", "paced"))
        jobs.append({"name": f"b{number}", "follows": f"a{number}", "call": head["call"]})
        jobs.append({"name": f"c{number}", "follows": f"b{number}", "call": head["call"]})
    site.scheduler.add_many(jobs)
    allowance, fleet = site.folder / "allowance", {}
    allowance.touch()

    def start():
        process = site.start("--workers", "4", lease="3s")
        fleet[process.pid] = process

    for _ in range(PROCESSES):
        start()
    processes = list(fleet.values())
    for kill in range(KILLS):
        (site.folder / "bait").touch()
        os.truncate(allowance, (kill + 1) * EFFECTS_PER_KILL * LINE)
        (mark,) = eventually(lambda: list(site.folder.glob("caught-*")))
        processes.append(fleet.pop(int(mark.name.removeprefix("caught-"))))
        processes[-1].crash()
        mark.unlink()
        start()
    os.truncate(allowance, 100 * CHAINS * LINE)
    eventually(lambda: not site.scheduler.jobs(status="active", limit=1), timeout=200)

    history = site.scheduler.history(limit=0)
    assert {(record.job, record.key) for record in history} >= {e[:2] for e in site.effects()}
    keys = Counter(job for job, _ in {(record.job, record.key) for record in history})
    assert keys == Counter(job["name"] for job in jobs)
    successes = Counter(record.job for record in history if record.outcome == "succeeded")
    assert successes == keys
    assert not [each.log for each in (*processes, *fleet.values()) if "deadlock" in each.log]
