import os
from collections import Counter

import psycopg

from tests.system.processes.site import due_job
from tests.system.processes.work import LINE
from tests.waiting import eventually

CHAINS, PROCESSES, KILLS, GROUPS = 500, 3, 50, 50
EFFECTS_PER_KILL = 20


def chain(number):
    """Ten chains in a row share each step's group, so they want it at the same moment."""
    head = due_job(f"a{number}", "paced_alone")
    jobs = [
        head,
        {"name": f"b{number}", "follows": f"a{number}", "call": head["call"]},
        {"name": f"c{number}", "follows": f"b{number}", "call": head["call"]},
    ]
    for step, job in enumerate(jobs):
        group = f"g{(number // 10 + step) % GROUPS}"
        yield job | {"group": group, "kwargs": {"group": group}}


def deadlocks(site):
    """The server counts them even when a scheduler retries without a word."""
    if not site.url.startswith("postgres"):
        return 0
    with psycopg.connect(site.url) as connection:
        query = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
        return connection.execute(query).fetchone()[0]


def test_500_chains_each_end_once_and_no_group_overlaps_through_50_kills(site):
    jobs = [job for number in range(CHAINS) for job in chain(number)]
    site.scheduler.add_many(jobs)
    allowance, fleet, deadlocks_before = site.folder / "allowance", {}, deadlocks(site)
    allowance.touch()

    def start():
        process = site.start("--workers", "4", lease="3s")
        fleet[process.pid] = process

    for _ in range(PROCESSES):
        start()
    for kill in range(KILLS):
        (site.folder / "bait").touch()
        os.truncate(allowance, (kill + 1) * EFFECTS_PER_KILL * LINE)
        (mark,) = eventually(lambda: list(site.folder.glob("caught-*")))
        fleet.pop(int(mark.name.removeprefix("caught-"))).crash()
        mark.unlink()
        start()
    os.truncate(allowance, 100 * CHAINS * LINE)
    eventually(lambda: not site.scheduler.jobs(status="active", limit=1), timeout=200)
    for process in fleet.values():
        process.says("Running on")
        process.stop()

    history = site.scheduler.history(limit=0)
    # An attempt that overlaps another of its group fails.
    assert [each for each in history if each.outcome not in ("succeeded", "interrupted")] == []
    assert any(record.group_wait for record in history)
    assert sum(record.outcome == "interrupted" for record in history) >= KILLS
    slots = {(record.job, record.key) for record in history}
    assert slots >= {effect[:2] for effect in site.effects()}
    once_each = Counter(job["name"] for job in jobs)
    assert Counter(job for job, _ in slots) == once_each
    assert Counter(record.job for record in history if record.outcome == "succeeded") == once_each
    assert deadlocks(site) == deadlocks_before
