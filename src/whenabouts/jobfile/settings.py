"""A job file's top level: its store, source, seed, calendars and defaults."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from whenabouts.calendars.definition import BUILT_IN_NAMES, problems_by_key, with_absolute_ics
from whenabouts.errors import ScheduleError
from whenabouts.jobfile.defaults import NOT_DEFAULTS
from whenabouts.jobfile.diagnostics import Diagnostics
from whenabouts.jobfile.toml import with_dates_as_text
from whenabouts.messages import Message
from whenabouts.options.definitions import INHERITED, OPTIONS, Defaults
from whenabouts.options.parse.actions import read_url
from whenabouts.options.parse.values import read_name, read_seed, read_word
from whenabouts.options.reachability import ICS_PAST_LIMITS, refuse_ics_past_limits
from whenabouts.options.schedule import expanded_seed
from whenabouts.options.validate import Validator, canonical_key, nearest_key
from whenabouts.postgres_urls import as_postgres_url
from whenabouts.secrets import expand

_TOP_LEVEL = dict.fromkeys(
    ("store", "source", "seed", "heartbeat", "calendars", "defaults", "jobs", *INHERITED)
)
_MISTAKEN_FOR_JOBS = ("job", "task", "tasks")

_Value = TypeVar("_Value")


class FileSettings:
    def __init__(self, document: Mapping[str, Any], folder: str, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._top = diagnostics.with_canonical_keys((), document)
        self._refuse_unknown_keys()
        self.store = self._read("store", lambda value: read_store(value, folder))
        self.source = self._read("source", read_name)
        self.heartbeat = self._read("heartbeat", self._read_heartbeat)
        self.jobs = self._tables("jobs")
        # Paths are made absolute now, since a job added from the command line has another folder.
        calendars = {
            name: with_absolute_ics(
                diagnostics.with_canonical_keys(("calendars", name), table), folder
            )
            for name, table in self._tables("calendars").items()
        }
        secret = self._read("seed", lambda value: expanded_seed(read_seed(value)))
        self.defaults = Defaults({}, calendars, folder, secret)
        self.calendar_problems: list[Message] = []
        """Reported where the calendar is defined, and not again for each job that uses it."""
        self._check_calendars()
        table = self._defaults_table()
        self._all_have_env_file = "env_file" in table or (
            bool(self.jobs)
            and all("env_file" in map(canonical_key, job) for job in self.jobs.values())
        )
        top = self._valid((), {key: self._top[key] for key in INHERITED if key in self._top})
        table = self._valid(("defaults",), table)
        self.defaults.options = top | {key: table.pop(key) for key in INHERITED if key in table}
        self.job_defaults = table
        """The rest of `[defaults]`, which only the file's own jobs take."""

    def _read(self, key: str, read: Callable[[Any], _Value]) -> _Value | None:
        if key not in self._top:
            return None
        try:
            return read(self._top[key])
        except ScheduleError as error:
            self._diagnostics.refuse((key,), error, self._top[key] if key == "source" else None)
            return None

    def _read_heartbeat(self, value: object) -> str:
        url = read_url(value)
        try:
            expand(url)
        except ScheduleError as error:
            warning = Message("option.unset_here", problem=error.reason)
            self._diagnostics.warn(("heartbeat",), warning)
        return url

    def _refuse_unknown_keys(self) -> None:
        for key, value in self._top.items():
            if key in _TOP_LEVEL:
                continue
            if key in _MISTAKEN_FOR_JOBS:
                cause = Message("file.not_tables", key="jobs")
            elif key in OPTIONS:
                cause = Message("file.job_option", choices=list(INHERITED))
            elif meant := nearest_key(key, _TOP_LEVEL):
                cause = Message("option.near_key", nearest=meant)
            elif isinstance(value, dict):
                cause = Message("file.stray_table", choices=list(INHERITED))
            else:
                cause = Message("option.unknown_key")
            self._diagnostics.refuse((key,), cause)

    def _tables(self, key: str) -> dict[str, dict[str, Any]]:
        tables = self._top.get(key, {})
        if not isinstance(tables, dict):
            self._diagnostics.refuse((key,), Message("file.not_tables", key=key))
            return {}
        for name, table in tables.items():
            if not isinstance(table, dict):
                self._diagnostics.refuse((key, name), Message("file.not_tables", key=key))
        return {name: table for name, table in tables.items() if isinstance(table, dict)}

    def _check_calendars(self) -> None:
        for name, table in self.defaults.calendars.items():
            try:
                read_name(name)
                if name.strip().lower() in BUILT_IN_NAMES:
                    raise ScheduleError(Message("calendar.built_in_name"))
                refuse_ics_past_limits(self.defaults.calendar(name))
            except ScheduleError as error:
                self.calendar_problems.append(error.reason)
                problems = problems_by_key(table)
                for key, problem in problems:
                    self._diagnostics.refuse(("calendars", name, key), problem)
                if all(problem != error.reason for _, problem in problems):
                    path = ("calendars", name, *_key_to_blame(error.reason))
                    self._diagnostics.refuse(path, error.reason)

    def _defaults_table(self) -> dict[str, Any]:
        table = self._top.get("defaults", {})
        if not isinstance(table, dict):
            self._diagnostics.refuse(("defaults",), Message("file.defaults_not_table"))
            return {}
        allowed = {}
        for key, value in self._diagnostics.with_canonical_keys(("defaults",), table).items():
            if key == "remove_after":
                self._diagnostics.refuse(("defaults", key), Message("tags.remove_after_declared"))
            elif key in NOT_DEFAULTS:
                self._diagnostics.refuse(("defaults", key), Message("file.not_a_default"))
            elif key in ("store", "source", "heartbeat"):
                self._diagnostics.refuse(("defaults", key), Message("file.top_level_key"))
            elif key in INHERITED and key in self._top:
                self._diagnostics.refuse(("defaults", key), Message("file.default_twice"))
            else:
                allowed[key] = with_dates_as_text(value) if key in ("kwargs", "body") else value
        return allowed

    def _valid(self, path: tuple[str, ...], given: dict[str, Any]) -> dict[str, Any]:
        """The valid defaults. A bad one is reported here, and not again for each job."""
        if isinstance(table := given.get("calendar"), dict):
            table = self._diagnostics.with_canonical_keys((*path, "calendar"), table)
            given["calendar"] = with_absolute_ics(table, self.defaults.folder)
        validator = Validator(None, given, OPTIONS)
        if not self._all_have_env_file:
            validator.warn_of_unset_variables(
                "notify", validator.groups["policy"].get("notify", ())
            )
        if "calendar" in validator.groups["schedule"]:
            try:
                self.defaults.calendar(validator.groups["schedule"]["calendar"])
            except ScheduleError as error:
                if error.reason in self.calendar_problems:
                    del given["calendar"]
                else:
                    validator.refuse("calendar", error)
        self._diagnostics.add(path, validator.problems, validator.warnings)
        refused = {problem.option for problem in validator.problems}
        return {key: value for key, value in given.items() if key in OPTIONS and key not in refused}


def _key_to_blame(problem: Message) -> list[str]:
    """The key at whose line to report a problem that only the whole calendar shows."""
    if problem.key in ICS_PAST_LIMITS:
        return ["ics"]
    return ["categories"] if "categor" in problem.key else []


def read_store(value: object, folder: str) -> str:
    store = as_postgres_url(read_word(expand(read_word(value))), folder)
    if "://" in store or store == ":memory:":
        return store
    return os.path.abspath(os.path.join(folder, os.path.expanduser(store)))
