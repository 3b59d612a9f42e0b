"""A crontab, turned into a job file whose jobs run as they did under cron."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from typing import NamedTuple

from whenabouts.errors import ScheduleError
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
_CRON_VARIABLES = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
_MAIL = ("MAILTO", "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
_TIMING = ("RANDOM_DELAY", "START_HOURS_RANGE", "CRON_WITHIN")

# For naming a job after its command.
_MAX_NAME_LENGTH = 40
_MAX_WORDS = 3
_CHARACTERS_READ = 1000
_STEP_END = re.compile(r"&&|\|\||[;|]|\s#")
_PREPARATION = re.compile(r"cd|test|\[+|sleep|\.|source|export|umask|command")
_WRAPPER = re.compile(
    r"env|exec|nice|ionice|nohup|chronic|flock|timeout|sudo|(?:ba|z)?sh|python[0-9.]*|php|perl|node"
)
# What stands between a wrapper and its program: a flag, a number, a variable or a lock file.
_SETTING = re.compile(r"-.*|[0-9]+[smhd]?|\w+=.*|.*\.lock|.*/lock/.*")
_SCRIPT_ENDING = re.compile(r"\.(?:sh|py|php|pl|rb|js)$")
# Other arguments may be passwords or tokens, and a name is shown everywhere.
_PLAIN_WORD = re.compile(r"[^\W\d_]{1,16}")


class ImportResult(NamedTuple):
    text: str
    warnings: list[Message]


class _ConvertedJob(NamedTuple):
    entry: CrontabEntry
    body: str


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

    def add_line(self, number: int, line: str) -> None:
        if not line or line.startswith("#"):
            self._add(toml_comment(line.rstrip()) if line else "")
            return
        try:
            found = read_line(line, self.system)
            if isinstance(found, Variable):
                job, warnings = None, list(self._set_variable(found))
            else:
                job, warnings = self._convert(found), list(_entry_warnings(found))
        except ScheduleError as error:
            job, warnings = None, [Message("crontab.left_out", problem=error.reason)]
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
        # Every job repeats the variables, so a small crontab can make a huge file.
        self.size += len(part if isinstance(part, str) else part.body) + 1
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
        lines = [f"{key} = {toml_value(value)}" for key, value in options.items()]
        pairs = (f"{toml_key(name)} = {toml_value(text)}" for name, text in self.variables.items())
        return _ConvertedJob(entry, "\n".join([*lines, f"env = {{ {', '.join(pairs)} }}"]))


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
    names = iter(_job_names(entries))
    body = "\n".join(
        part if isinstance(part, str) else f"[jobs.{toml_key(next(names))}]\n{part.body}"
        for part in converter.parts
    )
    heading = "\n".join(map(toml_comment, Message("crontab.heading").render().split("\n")))
    job_file = f"{heading}\n\n{body.strip()}".rstrip() + "\n"
    _require_loadable_size(len(job_file.encode()), name)
    try:
        parse_toml(job_file, name)
    except ScheduleError as error:
        raise ScheduleError(Message("crontab.unloadable", file=name, cause=error.reason)) from None
    return ImportResult(job_file, converter.warnings)


def _entry_warnings(entry: CrontabEntry) -> Iterator[Message]:
    """Where the converted job may behave differently from the crontab's line."""
    yield from parse_cron(entry.schedule).warnings
    for flag in entry.flags:
        yield Message(f"crontab.flag_{flag}")
    if "\\\\" in entry.command:
        yield Message("crontab.backslashes")
    for part in read_fields(entry.schedule):
        if any(span.first > span.last for span in part.ranges):
            yield Message("crontab.wraps", value=escaped(part.text))


def _require_loadable_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise ScheduleError(Message("crontab.too_large", file=name, limit=MAX_FILE_MIB))


def _job_names(entries: Sequence[CrontabEntry]) -> list[str]:
    """Names made from the commands, so they do not depend on the order of the lines."""
    stems = [_stem(entry.command) for entry in entries]
    uses = Counter(stems)
    taken: Counter[str] = Counter()
    names = []
    for stem, entry in zip(stems, entries, strict=True):
        name = stem if uses[stem] == 1 else f"{stem}-{_suffix(entry)}"
        taken[name] += 1
        # No stem or suffix has an underscore, so a numbered name cannot clash with another.
        names.append(name if taken[name] == 1 else f"{name}_{taken[name]}")
    return names


def _stem(command: str) -> str:
    """`backup-daily` for `cd /srv && nice ./backup.sh daily`."""
    for step in _STEP_END.split(command[:_CHARACTERS_READ]):
        words = [word.strip("(){}") for word in step.split()]
        words = list(dropwhile(_is_preamble, filter(None, words)))
        if words and not _PREPARATION.fullmatch(words[0]):
            program = _SCRIPT_ENDING.sub("", _base_name(words[0]))
            arguments = takewhile(_PLAIN_WORD.fullmatch, words[1:_MAX_WORDS])
            parts = re.findall(r"[^\W_]+", " ".join([program, *arguments]).lower())
            if parts:
                return "-".join(parts)[:_MAX_NAME_LENGTH].rstrip("-")
    return "job"


def _is_preamble(word: str) -> bool:
    return bool(_WRAPPER.fullmatch(_base_name(word)) or _SETTING.fullmatch(word))


def _base_name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2]


def _suffix(entry: CrontabEntry) -> str:
    if entry.schedule.startswith("@"):
        return entry.schedule[1:].lower()
    text = "\n".join([entry.schedule.lower(), entry.command, entry.stdin])
    return hashlib.sha256(text.encode()).hexdigest()[:4]
