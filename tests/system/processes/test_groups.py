import fcntl
import os
import time
from collections import Counter
from contextlib import suppress

from tests.system.processes.site import due_job
from tests.waiting import eventually

KILLS, GROUPS, JOBS_A_GROUP = 50, 10, 8


def alone(group):
    """The system frees a killed process's lock, so only a real overlap finds it held."""
    with open(f"lock-{group}", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
        with suppress(FileNotFoundError):
            os.rename("bait", f"caught-{os.getpid()}")
            time.sleep(600)


def grouped(name, group, **options):
    call = {"call": f"{__name__}:alone", "kwargs": {"group": group}}
    return due_job(name) | call | {"group": group, "on_crash": "fail", **options}


def test_the_attempts_of_a_group_never_overlap_through_50_kills(site):
    fleet, names = {}, []

    def start():
        process = site.start("--workers", "4", lease="3s")
        fleet[process.pid] = process

    for _ in range(3):
        start()
    for kill in range(KILLS):
        (site.folder / "bait").touch()
        jobs = [grouped(f"job-{kill}-{n}", f"g{(kill + n) % GROUPS}") for n in range(JOBS_A_GROUP)]
        site.scheduler.add_many(jobs)
        names += [job["name"] for job in jobs]
        (mark,) = eventually(lambda: list(site.folder.glob("caught-*")))
        killed = fleet.pop(int(mark.name.removeprefix("caught-")))
        killed.crash()
        assert "deadlock" not in killed.log
        mark.unlink()
        start()
    eventually(lambda: not site.scheduler.jobs(status="active", limit=1), timeout=200)
    for process in fleet.values():
        process.says("Running on")
        process.stop()
        assert "deadlock" not in process.log

    history = site.scheduler.history(limit=0)
    assert {record.outcome for record in history} == {"succeeded", "interrupted"}
    assert Counter(record.job for record in history) == Counter(names)
    assert any(record.group_wait for record in history)


def test_processes_of_different_queues_take_turns_in_order(site):
    for queue in "ab":
        site.start("--queue", queue).says("Running on")
        site.add(f"ready-{queue}", queue=queue)
        site.completes(f"ready-{queue}")
    site.scheduler.add_many(grouped(f"job-{n}", "g", queue="ab"[n % 2]) for n in range(5))
    assert [site.completes(f"job-{n}") for n in range(5)] == [["succeeded"]] * 5
    starts = [site.records(f"job-{n}")[0].started_at for n in range(5)]
    assert starts == sorted(starts)
