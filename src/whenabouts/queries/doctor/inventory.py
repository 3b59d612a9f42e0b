"""Gathering what stored and declared jobs ask of this machine, and checking each part."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from whenabouts.actions.call.references import required_callables
from whenabouts.context import SchedulerContext
from whenabouts.messages import Message
from whenabouts.persistence.jobs import FAULTS_OF_A_ROW
from whenabouts.queries.doctor.findings import MAX_EXAMINED, OK, Check, Finding, report
from whenabouts.queries.doctor.needs import (
    JobGroup,
    action_findings,
    calendar_findings,
    sharing,
    zone_findings,
)
from whenabouts.store.tables.job_stats import JobStats

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile


@dataclass
class Inventory:
    """What the jobs ask of this machine."""

    schedules: list[JobGroup] = field(default_factory=list)
    actions: list[JobGroup] = field(default_factory=list)
    policies: list[JobGroup] = field(default_factory=list)
    served: set[str] = field(default_factory=set)
    """The needs with which some live process has found no fault."""


def stored_inventory(stats: JobStats) -> Inventory:
    def read(column: str, *also: str) -> list[JobGroup]:
        groups = []
        for row in stats.groups([column, *also], MAX_EXAMINED):
            with suppress(*FAULTS_OF_A_ROW):  # The check of jobs reports a corrupt row.
                options = {**json.loads(getattr(row, column))}
                groups.append(JobGroup(row.name, row.jobs, options, row.need))
        return groups

    return Inventory(read("schedule"), read("action", "need"), read("policy"))


def add_declared(inventory: Inventory, job_file: "JobFile") -> None:
    """Add what the file asks for and no stored job does."""
    declared = job_file.declarations[:MAX_EXAMINED]
    for groups, fresh in (
        (inventory.schedules, [JobGroup(d.name, 1, d.schedule) for d in declared]),
        (inventory.policies, [JobGroup(d.name, 1, d.policy) for d in declared]),
        (
            inventory.actions,
            [JobGroup(d.name, 1, d.action, required_callables(d.name, d.action)) for d in declared],
        ),
    ):
        known = {json.dumps(group.options, sort_keys=True) for group in groups}
        groups.extend(g for g in fresh if json.dumps(g.options, sort_keys=True) not in known)


def machine_checks(scheduler: SchedulerContext, inventory: Inventory) -> list[Check]:
    schedules, actions, now = inventory.schedules, inventory.actions, scheduler.handle.clock.now()
    zones = Message("doctor.zones_fine", number=len(sharing(schedules, "timezone")))
    calendars = Message("doctor.calendars_fine", number=len(sharing(schedules, "calendar")))
    fine = Message("doctor.actions_fine", number=len(actions))
    lacking = action_findings(actions, inventory.policies, scheduler.runner, inventory.served)
    checks = [
        *report("zones", zone_findings(schedules), zones),
        *report("calendars", calendar_findings(schedules, now), calendars),
        *report("actions", lacking, fine),
    ]
    sampled = [Finding(OK, Message("doctor.sampled", most=MAX_EXAMINED))]
    for check, groups in (("calendars", schedules), ("actions", actions)):
        checks += report(check, sampled if len(groups) >= MAX_EXAMINED else [])
    return checks
