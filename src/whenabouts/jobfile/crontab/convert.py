"""A crontab, turned into a job file whose jobs run as they did under cron."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.jobfile.crontab.names import job_names
from whenabouts.jobfile.crontab.parse import Account, CrontabEntry, Variable, check_user, read_line
from whenabouts.jobfile.toml import parse_toml, toml_comment, toml_key, toml_value
from whenabouts.messages import Message
from whenabouts.options.declaration import validate_job
from whenabouts.options.definitions import Defaults
from whenabouts.options.parse.actions import read_env
from whenabouts.options.parse.zones import find_zone
from whenabouts.options.problems import escaped, read_named
from whenabouts.progress import counted
from whenabouts.rules.cron.parse import parse_cron, read_fields
from whenabouts.textfiles import MAX_FILE_BYTES, MAX_FILE_MIB, located

# Cron starts a job within its minute or not at all; 60s would reach into the next one.
_POLICY = {"grace": "59s", "overlap": "allow", "on_crash": "fail"}
# Crons differ in their default PATH; this one has the folders of Debian's, Ubuntu's and cronie's.
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"
_CRON_VARIABLES = {"SHELL": "/bin/sh", "PATH": _PATH}
_MAIL = ("MAILTO", "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
_TIMING = ("RANDOM_DELAY", "START_HOURS_RANGE", "CRON_WITHIN")

# A comment that is a disabled line, a ruler or the names of the columns describes no job.
_NOT_A_DESCRIPTION = re.compile(
    r"(?i)@\w|\w+=|(?:[\d*][^\s]*\s+){2}|m(?:in|inute)?\s+h(?:our)?\s|[\W_]*$|[|.+│└┌]"
)
_MAX_DESCRIPTION_LINES = 3


class ImportResult(NamedTuple):
    text: str
    warnings: list[Message]


class _ConvertedJob(NamedTuple):
    entry: CrontabEntry
    options: dict[str, str]
    env: dict[str, str]
    description: str = ""


@dataclass
class _Converter:
    """Goes down the crontab. A variable holds for the lines below it."""

    name: str
    system: bool
    account: Account
    variables: dict[str, str]
    parts: list[str | _ConvertedJob] = field(default_factory=list)
    warnings: list[Message] = field(default_factory=list)
    size: int = 0
    comments: list[str] = field(default_factory=list)
    """The comment lines right above the current line."""

    def add_line(self, number: int, line: str) -> None:
        if not line or line.startswith("#"):
            self._add(toml_comment(line.rstrip()) if line else "")
            if line:
                self.comments.append(line)
            else:
                self.comments.clear()
            return
        try:
            found = read_line(line, self.system)
            if isinstance(found, Variable):
                job, warnings = None, list(self._set_variable(found))
            else:
                job, warnings = self._convert(found), list(_entry_warnings(found))
        except ScheduleError as error:
            job, warnings = None, [Message("crontab.left_out", problem=error.reason)]
        if job:
            job = job._replace(description=self._take_description())
        self.comments.clear()
        for warning in warnings:
            self.warnings.append(located(self.name, number, warning))
            self._add(toml_comment(Message("crontab.note", line=number, remark=warning).render()))
        if warnings and not job:
            self._add(toml_comment(f"  {line.rstrip()}"))
        if job:
            self._add(job)

    def _add(self, part: str | _ConvertedJob) -> None:
        if not part and self.parts and self.parts[-1] == "":
            return
        # Every job holds a copy of the variables, so a small crontab could fill the memory.
        self.size += len(part if isinstance(part, str) else part.env) + 1
        _require_loadable_size(self.size, self.name)
        self.parts += [part] if isinstance(part, str) else [part, ""]

    def _set_variable(self, variable: Variable) -> Iterator[Message]:
        name, value = variable
        if name == "LOGNAME" and value != self.account.name:
            raise ScheduleError(Message("crontab.logname"))
        self.variables |= read_env({name: value})
        if name in _MAIL:
            yield Message("crontab.mail", name=name)
        elif name in _TIMING:
            yield Message("crontab.timing", name=name)
        elif name == "TZ":
            yield Message("crontab.tz")
        elif name == "CRON_TZ":
            zone = self._zone()
            yield Message("crontab.zone", zone=zone) if zone else Message("crontab.usual_zone")

    def _zone(self) -> str | None:
        if not (value := self.variables.get("CRON_TZ")):
            return None
        try:
            return read_named("CRON_TZ", value.removeprefix(":"), find_zone)
        except ScheduleError as error:
            raise ScheduleError(error.context or error.reason) from None

    def _convert(self, entry: CrontabEntry) -> _ConvertedJob:
        if entry.schedule.lower() == "@reboot":
            raise ScheduleError(Message("crontab.reboot"))
        parse_cron(entry.schedule)
        check_user(entry, self.account, self.variables["PATH"])
        home, shell = self.variables["HOME"], self.variables["SHELL"]
        for name, path in (("HOME", home), ("SHELL", shell)):
            if not path.startswith("/"):
                raise ScheduleError(Message("crontab.relative", name=name, value=escaped(path)))
        given = {
            "cron": entry.schedule,
            "timezone": self._zone(),
            "command": entry.command,
            "stdin": entry.stdin,
            "cwd": home,
            "shell": shell,
        }
        options = {key: value for key, value in given.items() if value} | _POLICY
        # The importing machine's zone has no bearing on whether the line is valid.
        _, validator = validate_job("job", {"timezone": "UTC", **options}, Defaults())
        if validator.problems:
            raise ScheduleError(validator.problems[0].reason)
        if shell == _CRON_VARIABLES["SHELL"]:
            del options["shell"]
        return _ConvertedJob(entry, options, dict(self.variables))

    def _take_description(self) -> str:
        """A short comment right above a job, which then is no longer a comment."""
        texts = [" ".join(comment.split()).strip("# ") for comment in self.comments]
        if not 0 < len(texts) <= _MAX_DESCRIPTION_LINES or any(
            map(_NOT_A_DESCRIPTION.match, texts)
        ):
            return ""
        del self.parts[-len(texts) :]
        return " ".join(texts)


def import_crontab(text: str, name: str, account: Account, system: bool = False) -> ImportResult:
    """`text` comes from `textfiles`, and `name` is for messages."""
    variables = _CRON_VARIABLES | {"HOME": account.home, "LOGNAME": account.name}
    converter = _Converter(name, system, account, variables)
    lines = text.split("\n")
    for number, line in enumerate(counted(lines, Message("progress.checking")), 1):
        converter.add_line(number, line.lstrip())
    entries = [part.entry for part in converter.parts if isinstance(part, _ConvertedJob)]
    if not entries:
        converter.warnings.append(located(name, None, Message("crontab.no_jobs")))
    body = "\n".join(_file_parts(converter.parts, name))
    heading = "\n".join(map(toml_comment, Message("crontab.heading").render().split("\n")))
    job_file = f"{heading}\n\n{body.strip()}".rstrip() + "\n"
    _require_loadable_size(len(job_file.encode()), name)
    try:
        parse_toml(job_file, name)
    except ScheduleError as error:
        raise ScheduleError(Message("crontab.unloadable", file=name, cause=error.reason)) from None
    return ImportResult(job_file, converter.warnings)


def _file_parts(parts: Sequence[str | _ConvertedJob], file: str) -> Iterator[str]:
    """`[defaults]` with what all the jobs share, then the comments and the jobs."""
    jobs = [part for part in parts if isinstance(part, _ConvertedJob)]
    shared, shared_env = _common([job.options for job in jobs]), _common([job.env for job in jobs])
    for key in ("cron", "command", "stdin"):
        shared.pop(key, None)
    if jobs:
        yield from ["[defaults]", *_pairs(shared, {}), ""]
    if shared_env:
        yield from ["[defaults.env]", *_pairs(shared_env, {}), ""]
    names = iter(job_names([job.entry for job in jobs]))
    size = 0
    for part in dropwhile(lambda part: part == "", parts):
        if isinstance(part, _ConvertedJob):
            lines = [f"[jobs.{toml_key(next(names))}]"]
            if part.description:
                lines.append(f"description = {toml_value(part.description)}")
            lines += _pairs(part.options, shared)
            if env := _pairs(part.env, shared_env):
                lines.append(f"env = {{ {', '.join(env)} }}")
            part = "\n".join(lines)
        size += len(part)
        _require_loadable_size(size, file)
        yield part


def _common(tables: Sequence[Mapping[str, str]]) -> dict[str, str]:
    first = tables[0] if tables else {}
    return {key: value for key, value in first.items() if all(t.get(key) == value for t in tables)}


def _pairs(table: Mapping[str, str], shared: Mapping[str, str]) -> list[str]:
    return [f"{toml_key(key)} = {toml_value(table[key])}" for key in table if key not in shared]


def _entry_warnings(entry: CrontabEntry) -> Iterator[Message]:
    """Where the converted job may behave differently from the crontab's line."""
    yield from parse_cron(entry.schedule).warnings
    for flag in entry.flags:
        yield Message(f"crontab.flag_{flag}")
    if entry.kept_whole:
        yield Message("crontab.percent")
    elif entry.stdin and entry.command.endswith("+"):
        yield Message("crontab.percent_format")
    if "\\\\" in entry.command:
        yield Message("crontab.backslashes")
    for part in read_fields(entry.schedule):
        if any(span.first > span.last for span in part.ranges):
            yield Message("crontab.wraps", value=escaped(part.text))


def _require_loadable_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise ScheduleError(Message("crontab.too_large", file=name, limit=MAX_FILE_MIB))
