"""Whether this machine has what jobs need: zones, calendar data, functions and programs."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from whenabouts.actions.call.references import parse_callables, required_callables
from whenabouts.actions.command.run import DEFAULT_SHELL
from whenabouts.actions.runner import Runner
from whenabouts.alerts.receivers import problem_with
from whenabouts.calendars.verdicts import Verdicts
from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.zones import default_zone
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.queries.doctor.findings import (
    DEGRADED,
    FAILED,
    MAX_EXAMINED,
    OK,
    Check,
    Finding,
    about,
    report,
)
from whenabouts.rules.instants import day_of
from whenabouts.secrets import expand
from whenabouts.store.tables.job_stats import JobStats
from whenabouts.timezones import load_zone, newest_data
from whenabouts.variables import cached_env_file, using_variables

_DAYS_AHEAD = 366
_MAX_CALENDARS = 300
_PLAIN_WORD = re.compile(r"[\w./+-]+")
_KNOWN_SHELLS = ("sh", "dash", "bash")
_SHELL_WORDS = frozenset(
    ". alias break case cd command continue declare echo eval exec exit export false for "  # noqa: SIM905
    "function hash if kill let local printf pushd pwd read readonly return select set shift "
    "bg builtin coproc dirs disown enable fg getopts history jobs mapfile popd readarray times "
    "shopt source test time trap true type typeset ulimit umask unset until wait while".split()
)
if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile


class JobGroup(NamedTuple):
    """Jobs that share some options."""

    name: str
    jobs: int
    options: Mapping[str, Any]
    need: str = ""

    def about(self, problem: Message) -> Message:
        return about(self.name, self.jobs, problem)


def grouped_by(schedules: Sequence[JobGroup], option: str) -> list[JobGroup]:
    """One group for each value of the option."""
    groups: dict[str, JobGroup] = {}
    for group in schedules:
        if option in group.options:
            key = json.dumps(group.options[option], sort_keys=True)
            known = groups.get(key, group._replace(jobs=0))
            groups[key] = known._replace(jobs=known.jobs + group.jobs)
    return list(groups.values())


def zone_findings(schedules: Sequence[JobGroup]) -> Iterator[Finding]:
    try:
        default_zone()
    except ScheduleError as error:
        yield Finding(DEGRADED, error.context or error.reason, Message("doctor.fix_default_zone"))
    for group in grouped_by(schedules, "timezone"):
        try:
            load_zone(group.options["timezone"])
        except (KeyError, ValueError, TypeError, OSError):
            problem = Message("doctor.no_zone", zone=str(group.options["timezone"]))
            yield Finding(FAILED, group.about(problem), Message("doctor.fix_zone"))


def _zone_data() -> Message:
    version, folder = newest_data()
    if folder:
        return Message("doctor.system_zone_data", version=version, folder=folder)
    return Message("doctor.package_zone_data", version=version)


def calendar_findings(schedules: Sequence[JobGroup], now: int) -> Iterator[Finding]:
    fix, calendars = Message("doctor.fix_calendar"), grouped_by(schedules, "calendar")
    today = day_of(now, load_zone("UTC"))
    for group in calendars[:_MAX_CALENDARS]:
        try:
            verdict_on = Verdicts(group.options["calendar"])
            for day in map(date.fromordinal, range(today, today + _DAYS_AHEAD)):
                if problem := verdict_on(day).problem:
                    problem = Message("doctor.from_day", date=day.isoformat(), problem=problem)
                    yield Finding(DEGRADED, group.about(problem), fix)
                    break
            for warning in verdict_on.ics_warnings(date.fromordinal(today).year):
                yield Finding(DEGRADED, group.about(warning), Message("doctor.fix_ics"))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            problem = Message("job.corrupt", problem=type(error).__name__)
            problem = error.reason if isinstance(error, ScheduleError) else problem
            yield Finding(FAILED, group.about(problem), fix)
    if len(calendars) > _MAX_CALENDARS:
        yield Finding(OK, Message("doctor.sampled", most=_MAX_CALENDARS))


def action_findings(
    actions: Sequence[JobGroup], policies: Sequence[JobGroup], runner: Runner, served: set[str]
) -> Iterator[Finding]:
    imports: dict[str, Message | None] = {}
    for group in actions:
        action, need = group.options, group.need
        if need not in imports:
            imports[need] = runner.functions.check(need) if _is_importable(need) else None
            # `run --app` finds modules in its working folder too.
            if imports[need] and need in served and "call" in action and "path" not in action:
                imports[need] = runner.functions.check(
                    required_callables(group.name, {**action, "path": os.getcwd()})
                )
        if problem := imports[need]:
            yield Finding(FAILED, group.about(problem), Message("doctor.fix_import"))
        try:
            variables = cached_env_file(action.get("env_file"))
        except ScheduleError as error:
            yield Finding(
                FAILED, group.about(error.context or error.reason), Message("doctor.fix_variable")
            )
            continue
        for each_action in filter(None, (action, action.get("on_checkout"))):
            if "command" in each_action and (problem := _command_problem(each_action, variables)):
                yield Finding(FAILED, group.about(problem), Message("doctor.fix_command"))
            if problem := _unset([each_action.get("http"), each_action.get("headers")], action):
                yield Finding(FAILED, group.about(problem), Message("doctor.fix_variable"))
    for group in policies:
        urls = [group.options[key] for key in ("notify", "ping") if key in group.options]
        if problem := _unset(urls, group.options):
            yield Finding(DEGRADED, group.about(problem), Message("doctor.fix_variable"))
        for problem in filter(None, map(problem_with, group.options.get("notify") or ())):
            yield Finding(DEGRADED, group.about(problem), Message("alert.fix"))


def _is_importable(need: str) -> bool:
    """Only its own program has a closure or a script's function; `processes` speaks for those."""
    wanted = parse_callables(need) or ()
    return all(w.job is None and not w.reference.startswith("__main__:") for w in wanted)


def _unset(templates: object, options: Mapping[str, Any]) -> Message | None:
    try:
        with using_variables(cached_env_file(options.get("env_file") if templates else None)):
            expand(json.dumps(templates))
    except ScheduleError as error:
        return error.reason
    return None


def _command_problem(action: Mapping[str, Any], variables: Mapping[str, str]) -> Message | None:
    cwd, command = action.get("cwd") or os.curdir, action["command"]
    if not os.path.isdir(cwd):
        return Message("doctor.no_cwd", cwd=cwd)
    programs = command[:1]
    if isinstance(command, str):
        programs = [action.get("shell", DEFAULT_SHELL)]
        # Another shell has built-in commands of its own.
        if os.path.basename(programs[0]) in _KNOWN_SHELLS:
            programs += _first_program(command)
    folders = os.get_exec_path({**os.environ, **variables, **action.get("env", {})})
    path = os.pathsep.join(os.path.join(cwd, folder) for folder in folders)
    for program in programs:
        if not shutil.which(os.path.join(cwd, program) if "/" in program else program, path=path):
            return Message("doctor.no_program", program=program)
    return None


def _first_program(line: str) -> list[str]:
    """The program that a shell line starts with, where that is plain without running a shell."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return []
    if not words or (len(words) > 1 and words[1].startswith("(")):
        return []
    return words[:1] if _PLAIN_WORD.fullmatch(words[0]) and words[0] not in _SHELL_WORDS else []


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
            with suppress(*CORRUPT_ROW_ERRORS):  # The check of jobs reports a corrupt row.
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
    zones = Message("doctor.zones_fine", number=len(grouped_by(schedules, "timezone")))
    zones = Message("skip.with_note", message=zones, note=_zone_data())
    calendars = Message("doctor.calendars_fine", number=len(grouped_by(schedules, "calendar")))
    fine = Message("doctor.actions_fine", number=len(actions))
    action_problems = action_findings(
        actions, inventory.policies, scheduler.runner, inventory.served
    )
    checks = [
        *report("zones", zone_findings(schedules), zones),
        *report("calendars", calendar_findings(schedules, now), calendars),
        *report("actions", action_problems, fine),
    ]
    sampled = [Finding(OK, Message("doctor.sampled", most=MAX_EXAMINED))]
    for check, groups in (("calendars", schedules), ("actions", actions)):
        checks += report(check, sampled if len(groups) >= MAX_EXAMINED else [])
    return checks
