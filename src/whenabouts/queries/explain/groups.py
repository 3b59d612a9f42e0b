"""What a job's group has to do with its start."""

from whenabouts.messages import Message
from whenabouts.persistence.groups import read_groups
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.groups import Rate, turns
from whenabouts.rules.instants import local_text
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import Policy
from whenabouts.store.rows import JobRow

_JOBS_NAMED = 5


def why_waiting(work: UnitOfWork, row: JobRow, job: JobState) -> Message | None:
    """None unless the job is due, and its group would hold it up."""
    name, now, table = row.group_name, work.context.now, work.transaction.groups
    if name is None or row.wake_at is None or row.wake_at > now:
        return None
    found = turns(read_groups(work.transaction, [name], now, [row])[name], now)
    if any(waiter.id == row.id for waiter in found.may_start):
        return None
    held = found.held
    if held and held.rate and found.until:
        why = Message(
            "group.waits_for_rate",
            group=name,
            rate=str(held.rate),
            until=local_text(found.until, job.timetable.zone),
        )
        if last := table.last_started(name, now):
            why = Message("group.started_last", message=why, job=last)
    elif running := table.running_jobs(name, _JOBS_NAMED):
        why = Message("group.waits_for_place", group=name, jobs=running)
    else:
        why = Message("group.waits_for_turn", group=name)
    first = found.may_start[0] if found.may_start else held
    if first and first.id != row.id:
        return Message("group.goes_first", message=why, job=first.name)
    return why


def group_rules(policy: Policy) -> Message:
    rules = [f"group_limit = {policy.places}"] if policy.places else []
    rules += [f"group_rate = {Rate(*policy.group_rate)}"] if policy.group_rate else []
    return Message("group.rules", group=policy.group, rules=rules)
