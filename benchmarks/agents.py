"""One owner's `list` and `schedule`, alone and among many other owners."""

import statistics
import time
from contextlib import closing

from benchmarks.harness import Row, isolated, medians, sized
from benchmarks.stores import copy_of, count, folder, multiply, require

OWNERS = sized(10_000)
JOBS_EACH = 20
CALLS = 100


def toolkit(scheduler, number):
    from whenabouts.agents import Toolkit

    return Toolkit(scheduler, owner=f"{number:07d}", timezone="UTC", deliver={"command": "cat"})


def job(number):
    return {"name": f"{number:02d}", "prompt": "Say hello.", "when": "every 2h..3d"}


def store_with_owners(path, owners):
    """Copies of one owner's rows, each under another owner's name, tag and group."""
    from whenabouts import Scheduler

    with closing(Scheduler(path)) as scheduler:
        for number in range(JOBS_EACH):
            toolkit(scheduler, 0).call("schedule", job(number))

    def renamed(columns, rows_each):
        owner = f"printf('agent:%07d', i / {rows_each})"
        return {column: f"replace({column}, 'agent:0000000', {owner})" for column in columns}

    changes = renamed(["name", "action", "group_name"], JOBS_EACH)
    changes["generation"] = "printf('%016x', i)"
    multiply(path, "whenabouts_jobs", owners * JOBS_EACH, changes)
    tags_each = count(path, "whenabouts_tags")
    multiply(path, "whenabouts_tags", owners * tags_each, renamed(["tag", "job"], tags_each))
    return path


def timed(template, owners):
    """Each round takes another owner, so that the large store is not read from one warm page."""
    from whenabouts import Scheduler

    took = {"cancel": [], "schedule": [], "list": []}
    with closing(Scheduler(copy_of(template))) as scheduler:
        for number in range(CALLS):
            tools, given = toolkit(scheduler, number * owners // CALLS), job(number % JOBS_EACH)
            calls = {"cancel": {"name": given["name"]}, "schedule": given, "list": {}}
            for tool, arguments in calls.items():
                began = time.monotonic()
                answer = tools.call(tool, arguments)
                took[tool].append(time.monotonic() - began)
                require("error" not in answer, answer)
            require(len(answer["jobs"]) == JOBS_EACH, "some of the owner's jobs were missed")
    return {tool: statistics.median(times) for tool, times in took.items()}


def measure():
    with folder() as path:
        many, one = store_with_owners(path("many.db"), OWNERS), store_with_owners(path("one.db"), 1)
        took = medians(
            many=lambda: isolated(timed, many, OWNERS), one=lambda: isolated(timed, one, 1)
        )
    for tool in ("list", "schedule"):
        yield Row(
            f"An agent's `{tool}`, among {OWNERS:,} owners of {JOBS_EACH} jobs",
            f"{took['many'][tool] * 1000:.2f} ms",
            f"{took['one'][tool] * 1000:.2f} ms with one owner",
            "Within 1.5 times",
            took["many"][tool] <= 1.5 * took["one"][tool],
        )
