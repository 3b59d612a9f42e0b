"""What the scheduler processes on a store could do, and when."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.instants import DAY

ALL_WORKERS_HUNG = "process.all_hung"

PROCESSES_KEPT = 30 * DAY
"""How long an ended process is remembered, to tell why a slot was late."""


class Process(NamedTuple):
    id: str
    host: str
    pid: int
    started_at: int
    seen_at: int
    expires_at: int
    """By the store's clock. The other times are by the process's own."""
    ended: bool
    format: int
    queues: Sequence[str]
    unable: Mapping[str, Message]
    """The functions that it could not load, and why."""
    able_since: Mapping[str, int]
    """Those that it loaded in the end."""
    troubles: Sequence[Message] = ()
    """What keeps it from doing its work now, such as workers that hang."""
    tags: Sequence[str] = ()
    """If there are any, it runs only the jobs that have one of them."""
    only_job: str | None = None
    """Set for a process that a system timer started for one job."""

    def takes(self, tags: Sequence[str]) -> bool:
        """Whether its tags let it run a job that has these."""
        return not self.tags or any(tag in self.tags for tag in tags)


def is_stuck(troubles: Sequence[Message]) -> bool:
    """Whether a process with these troubles can start no job, though it still ticks."""
    return any(trouble.key == ALL_WORKERS_HUNG for trouble in troubles)


def why_late(
    processes: Sequence[Process], queue: str, need: str, slot: int, tags: Sequence[str] = ()
) -> Message:
    alive = [p for p in processes if p.started_at <= slot <= p.seen_at]
    if not alive:
        return Message("skip.late_no_process")
    if any(
        queue in p.queues
        and p.takes(tags)
        and need not in p.unable
        and p.able_since.get(need, slot) <= slot
        for p in alive
    ):
        return Message("skip.late_busy")
    return Message("skip.late_cannot_run")


def why_unrunnable(
    live: Sequence[Process], queue: str, need: str, format: int, tags: Sequence[str] | None = None
) -> Message | None:
    """Why no live process can run a job; None when one can. Without `tags`, they are ignored."""
    if not live:
        return Message("job.no_process")
    serving = [p for p in live if queue in p.queues]
    if not serving:
        return Message("job.queue_not_served", queue=queue)
    serving = [p for p in serving if tags is None or p.takes(tags)]
    if not serving:
        return Message("tags.not_served")
    able = [p for p in serving if p.format >= format]
    if not able:
        return Message("job.needs_newer")
    if all(need in p.unable for p in able):
        return Message("job.cannot_load", problem=able[0].unable[need])
    return None


def claimant(claim: str) -> str:
    """The id of the process that made the claim."""
    return claim.partition("/")[0]


def process_label(host: str, pid: int) -> str:
    """How history names a process, since it outlasts the process's row."""
    return f"{pid}@{host}"


def host_and_pid(label: str | None) -> tuple[str | None, int | None]:
    pid, _, host = str(label).partition("@")
    return (host, int(pid)) if pid.isdecimal() else (None, None)
