"""A job file, read into declarations."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.defaults import with_defaults
from whenabouts.jobfile.diagnostics import Diagnostics
from whenabouts.jobfile.settings import FileSettings, read_store
from whenabouts.jobfile.toml import BrokenTomlError, parse_toml, with_dates_as_text
from whenabouts.messages import Message
from whenabouts.options.declaration import Declaration, validate_job
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.problems import shown
from whenabouts.options.validate import canonical_key
from whenabouts.progress import counted
from whenabouts.rules.job.chains import cycle_in
from whenabouts.textfiles import printable_path, read_file_text

MAX_PROBLEMS_LISTED = 100
_ESCAPED_DRIVE = re.compile(r"""(?<![^\s"'=])[A-Za-z]:[\b\t\n\f\r]\w""")
_TYPOGRAPHY = re.compile("[\u00a0\u202f“”‘’]")


@dataclass
class JobFile:
    path: str
    source: str
    store: str | None = field(default=None, repr=False)
    heartbeat: str | None = field(default=None, repr=False)
    defaults: Defaults = field(default_factory=Defaults)
    declarations: list[Declaration] = field(default_factory=list)
    """The jobs that have no problem of their own."""
    warnings: list[Message] = field(default_factory=list)
    """All of them, the declarations' included, each with its line."""
    errors: list[ScheduleError] = field(default_factory=list)

    @property
    def problems(self) -> list[Message]:
        """The first few errors, and a line that counts the rest."""
        listed = [error.context or error.reason for error in self.errors[:MAX_PROBLEMS_LISTED]]
        if unlisted := len(self.errors) - len(listed):
            listed.append(Message("file.more_problems", count=unlisted))
        return listed


def load_job_file(path: str | os.PathLike[str]) -> JobFile:
    """Raises a `ScheduleError` that lists the problems; its `reason` is the first one's."""
    job_file = read_job_file(path)
    errors = job_file.errors
    if len(errors) > 1:
        lines = [Message("file.listed", problem=problem) for problem in job_file.problems]
        listing = Message("file.problems", count=len(errors), problems=_joined(lines))
        raise ScheduleError(errors[0].reason, listing)
    if errors:
        raise errors[0]
    return job_file


def read_store_setting(path: str | os.PathLike[str]) -> str | None:
    """The file's `store`, whatever state its jobs are in.

    An unusable `store` raises, as broken TOML does: going on would open some other store.
    """
    name, text = printable_path(path), read_file_text(path)
    diagnostics = Diagnostics(name, text)
    for key, value in parse_toml(text, name).items():
        if canonical_key(key) == "store":
            try:
                return read_store(value, os.path.dirname(os.path.abspath(path)))
            except ScheduleError as error:
                diagnostics.refuse((key,), error)
                raise diagnostics.errors()[0] from None
    return None


def read_job_file(path: str | os.PathLike[str]) -> JobFile:
    """Never raises for a bad file: see `problems`."""
    name = printable_path(path)
    folder = os.path.dirname(os.path.abspath(path))
    job_file = JobFile(os.path.abspath(path), os.path.basename(name))
    try:
        text = read_file_text(path)
        document = parse_toml(text, name)
    except ScheduleError as error:
        job_file.defaults.folder = folder
        job_file.errors = error.errors if isinstance(error, BrokenTomlError) else [error]
    else:
        diagnostics = Diagnostics(name, text)
        settings = FileSettings(document, folder, diagnostics)
        job_file.source = settings.source or job_file.source
        job_file.store, job_file.defaults = settings.store, settings.defaults
        job_file.heartbeat = settings.heartbeat
        job_file.declarations = _declarations(settings, diagnostics)
        job_file.warnings, job_file.errors = diagnostics.warnings(), diagnostics.errors()
    return job_file


def _declarations(settings: FileSettings, diagnostics: Diagnostics) -> list[Declaration]:
    declared: dict[str, Declaration] = {}
    for name, table in counted(settings.jobs.items(), Message("progress.checking")):
        path = ("jobs", name)
        only_tables = table and all(isinstance(value, dict) for value in table.values())
        if only_tables and OPTIONS.keys().isdisjoint(map(canonical_key, table)):
            diagnostics.refuse((*path, next(iter(table))), Message("file.dotted_name"))
            continue
        options = _options(path, table, diagnostics)
        for key in ("store", "source", "heartbeat"):
            if options.pop(key, None) is not None:
                diagnostics.refuse((*path, key), Message("file.top_level_key"))
        if options.pop("remove_after", None) is not None:
            diagnostics.refuse((*path, "remove_after"), Message("tags.remove_after_declared"))
        if settings.job_defaults:
            options = with_defaults(options, settings.job_defaults)
        declaration, validator = validate_job(name, options, settings.defaults)
        new_problems = [
            problem
            for problem in validator.problems
            if problem.option != "calendar" or problem.reason not in settings.calendar_problems
        ]
        diagnostics.add(path, new_problems, validator.warnings)
        if declaration.name in declared:
            diagnostics.refuse(path, Message("file.job_twice"))
        elif not validator.problems:
            declared[declaration.name] = declaration
    _check_parents(declared, settings, diagnostics)
    return list(declared.values())


def _check_parents(
    declared: dict[str, Declaration], settings: FileSettings, diagnostics: Diagnostics
) -> None:
    """A parent outside the file is only a warning: the store may have it."""
    parent_of = {
        name: job.schedule["follows"] for name, job in declared.items() if "follows" in job.schedule
    }
    for name, parent in parent_of.items():
        if parent not in declared and parent not in settings.jobs:
            warning = Message("chain.not_in_file", parent=shown(parent))
            diagnostics.warn(("jobs", name, "follows"), warning)
    if cycle := cycle_in(parent_of):
        problem = Message("chain.cycle", jobs=" → ".join(cycle))
        diagnostics.refuse(("jobs", cycle[0], "follows"), problem)


def _options(
    path: tuple[str, ...], table: dict[str, Any], diagnostics: Diagnostics
) -> dict[str, Any]:
    options = diagnostics.with_canonical_keys(path, table)
    for key, value in options.items():
        if key in ("kwargs", "body") and isinstance(value, dict | list):
            options[key] = with_dates_as_text(value)
        elif key in ("on_checkout", "calendar") and isinstance(value, dict) and len(path) == 2:
            options[key] = _options((*path, key), value, diagnostics)
        elif key == "command" and (warning := _command_warning(value)):
            diagnostics.warn((*path, key), warning)
    return options


def _command_warning(command: object) -> Message | None:
    """For a command that is valid TOML, but probably not what its writer meant."""
    words = command if isinstance(command, list) else [command]
    if any(isinstance(word, str) and _ESCAPED_DRIVE.search(word) for word in words):
        return Message("file.windows_path")
    # Only the part before the first plain quote: curly quotes within a quoted message are fine.
    if isinstance(command, str) and _TYPOGRAPHY.search(re.split("[\"']", command, maxsplit=1)[0]):
        return Message("file.pasted_command")
    return None


def _joined(lines: list[Message]) -> Message:
    """Joins by newlines, where a list field would use commas. Halving limits the recursion."""
    if len(lines) == 1:
        return lines[0]
    middle = len(lines) // 2
    return Message("file.lines", first=_joined(lines[:middle]), rest=_joined(lines[middle:]))
