"""Every option, defined once. The keywords, the file's keys and the flags all come from here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from whenabouts.calendars import Calendar
from whenabouts.calendars.definition import normalise_calendar
from whenabouts.messages import Message
from whenabouts.options import kinds
from whenabouts.options.kinds import Kind, choice
from whenabouts.rules.draws import TimeRange

PAIR = "pair"

_Text = str | None
_Length = str | timedelta | None
_Hours = str | TimeRange | tuple[str | time, str | time] | None
_HoursTable = Mapping[str, _Hours | time]
_Path = str | PathLike[str]
_Texts = str | Sequence[str] | None
_Event = Literal["failure", "missed", "output", "success"]


class Usage(NamedTuple):
    """Where an option fits among the others."""

    selects: str | None = None
    """The cadence or action that giving it chooses."""
    only_with: tuple[str, ...] = ()
    """The cadences or actions that it belongs to."""
    default: Any = None
    """As a job file would write it."""


_DAILY, _PAIRED = ("daily",), (PAIR,)
_COMMAND, _HTTP = ("command",), ("http",)


class ScheduleOptions(TypedDict, total=False):
    when: Annotated[_Text, kinds.PHRASE, Usage("when")]
    cron: Annotated[_Text, kinds.CRON, Usage("cron")]
    once: Annotated[_Text | datetime | time | timedelta, kinds.INSTANT, Usage("once")]
    every: Annotated[_Length, kinds.INTERVAL, Usage("every")]
    random: Annotated[
        _Text | tuple[str | timedelta, str | timedelta], kinds.LENGTH_RANGE, Usage("random")
    ]
    daily: Annotated[_Hours | time | _HoursTable, kinds.TIME_OR_HOURS, Usage("daily")]
    checkin: Annotated[
        _Hours | _HoursTable, kinds.HOURS_IN_A_DAY, Usage(PAIR, default="07:30..08:10")
    ]
    checkout: Annotated[
        _Hours | _HoursTable, kinds.HOURS_IN_A_DAY, Usage(PAIR, default="16:30..17:10")
    ]
    session: Annotated[_Length | Mapping[str, _Length], kinds.SESSION, Usage(PAIR, default="9h")]
    extra: Annotated[_Length, kinds.MINUTES, Usage(PAIR, default="10m")]
    follows: Annotated[_Text, kinds.JOB_NAME, Usage("follows")]
    follows_outcome: Annotated[
        Literal["succeeded", "failed", "any"] | None,
        choice("succeeded", "failed", "any"),
        Usage(only_with=("follows",), default="succeeded"),
    ]
    delay: Annotated[
        _Length | tuple[str | timedelta, str | timedelta],
        kinds.DELAY,
        Usage(only_with=("follows",), default="0s"),
    ]
    manual: Annotated[bool | None, kinds.SWITCH, Usage("manual")]
    on_days: Annotated[_Text, kinds.DAY_RULE, Usage(only_with=("daily", PAIR))]
    roll: Annotated[
        Literal["next", "previous"] | None,
        choice("next", "previous"),
        Usage(only_with=("daily", PAIR)),
    ]
    times: Annotated[int | None, kinds.COUNT, Usage(only_with=_DAILY, default=1)]
    min_gap: Annotated[_Length, kinds.GAP, Usage(only_with=_DAILY, default="1m")]
    spread: Annotated[
        Literal["uniform", "blocks"] | None,
        choice("uniform", "blocks"),
        Usage(only_with=_DAILY, default="uniform"),
    ]
    chance: Annotated[float | None, kinds.CHANCE, Usage(only_with=("daily", PAIR), default=1)]
    between: Annotated[_Hours, kinds.HOURS, Usage(only_with=("random",))]
    jitter: Annotated[_Length, kinds.SECONDS, Usage(only_with=("cron", "every"), default="0s")]
    seed: Annotated[_Text | bytes, kinds.SEED]
    timezone: Annotated[_Text | tzinfo, kinds.ZONE]
    calendar: Annotated[_Text | Calendar | Mapping[str, Any], kinds.CALENDAR]
    not_before: Annotated[_Text | date, kinds.BOUND]
    not_after: Annotated[_Text | date, kinds.BOUND]
    max_runs: Annotated[int | None, kinds.CAP]


class PolicyOptions(TypedDict, total=False):
    grace: Annotated[_Length, kinds.GRACE]
    checkout_grace: Annotated[_Length, kinds.GRACE, Usage(only_with=_PAIRED)]
    checkout_needs_checkin: Annotated[
        bool | None, kinds.SWITCH, Usage(only_with=_PAIRED, default=False)
    ]
    catch_up: Annotated[
        Literal["latest", "all"] | None, choice("latest", "all"), Usage(default="latest")
    ]
    overlap: Annotated[
        Literal["skip", "wait", "allow"] | None,
        choice("skip", "wait", "allow"),
        Usage(default="skip"),
    ]
    attempts: Annotated[int | None, kinds.COUNT, Usage(default=1)]
    backoff: Annotated[_Length, kinds.LENGTH, Usage(default="30s")]
    backoff_factor: Annotated[float | None, kinds.FACTOR, Usage(default=1)]
    timeout: Annotated[_Length, kinds.LIMIT, Usage(default="unlimited")]
    on_crash: Annotated[
        Literal["rerun", "fail"] | None, choice("rerun", "fail"), Usage(default="rerun")
    ]
    pause_after: Annotated[int | None, kinds.COUNT]
    queue: Annotated[_Text, kinds.QUEUE, Usage(default="default")]
    group: Annotated[_Text, kinds.GROUP]
    group_limit: Annotated[int | None, kinds.COUNT]
    group_rate: Annotated[_Text, kinds.RATE]
    notify: Annotated[_Texts, kinds.NOTIFY, Usage(default=[])]
    notify_on: Annotated[
        _Event | Sequence[_Event] | None, kinds.EVENTS, Usage(default=["failure", "missed"])
    ]
    ping: Annotated[_Text, kinds.PING]
    keep_history: Annotated[_Length, kinds.LIMIT, Usage(default="90d")]
    remove_after: Annotated[_Length, kinds.LENGTH]
    description: Annotated[_Text, kinds.TEXT, Usage(default="")]
    tags: Annotated[_Texts, kinds.TAGS, Usage(default=[])]
    env_file: Annotated[_Path | None, kinds.PATH]


class ActionOptions(TypedDict, total=False):
    call: Annotated[Callable[..., Any] | _Text, kinds.CALL, Usage("call")]
    kwargs: Annotated[
        Mapping[str, Any] | None, kinds.KWARGS, Usage(only_with=("call",), default={})
    ]
    capture_logs: Annotated[bool | None, kinds.SWITCH, Usage(only_with=("call",), default=False)]
    command: Annotated[_Path | Sequence[_Path] | None, kinds.COMMAND, Usage("command")]
    cwd: Annotated[_Path | None, kinds.PATH, Usage(only_with=_COMMAND)]
    env: Annotated[Mapping[str, str] | None, kinds.ENV, Usage(only_with=_COMMAND, default={})]
    stdin: Annotated[_Text, kinds.TEXT, Usage(only_with=_COMMAND, default="")]
    shell: Annotated[_Path | None, kinds.PATH, Usage(only_with=_COMMAND, default="/bin/sh")]
    http: Annotated[_Text, kinds.URL, Usage("http")]
    method: Annotated[_Text, kinds.METHOD, Usage(only_with=_HTTP, default="POST")]
    headers: Annotated[Mapping[str, str] | None, kinds.HEADERS, Usage(only_with=_HTTP, default={})]
    body: Annotated[_Text | Mapping[str, Any] | list[Any], kinds.BODY, Usage(only_with=_HTTP)]


class JobOptions(ScheduleOptions, PolicyOptions, ActionOptions, total=False):
    on_checkout: Annotated[
        ActionOptions | Callable[..., Any] | None, kinds.ACTION, Usage(only_with=_PAIRED)
    ]


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    group: str
    """`schedule`, `policy` or `action`."""
    kind: Kind
    help: Message
    selects: str | None
    only_with: tuple[str, ...]
    default: Any
    normal_default: Any
    """The default as it would be stored."""


def _option(name: str, kind: Kind, usage: Usage | None = None) -> Option:
    if name in ScheduleOptions.__annotations__:
        group = "schedule"
    elif name in PolicyOptions.__annotations__:
        group = "policy"
    else:
        group = "action"
    selects, only_with, default = usage or Usage()
    normal = None if default is None else kind.read(default)
    return Option(name, group, kind, Message(f"help.{name}"), selects, only_with, default, normal)


OPTIONS = {
    name: _option(name, *annotation.__metadata__)
    for name, annotation in JobOptions.__annotations__.items()
}
SCHEDULE_OPTIONS = {name: OPTIONS[name] for name in ScheduleOptions.__annotations__}
ACTION_OPTIONS = {name: OPTIONS[name] for name in ActionOptions.__annotations__}
INHERITED = ("timezone", "calendar", "queue", "notify", "keep_history")
"""The options that a file's top level may give for all its jobs."""


@dataclass
class Defaults:
    """What a job takes from its job file or its scheduler."""

    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Values, as given, for the options that a job leaves out."""
    calendars: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    folder: str | None = None
    """Where relative paths start and functions are imported from; None is the working folder."""
    secret: bytes | None = field(default=None, repr=False)

    def calendar(self, value: Any) -> Any:
        """The normalised calendar, or None for every day."""
        return normalise_calendar(value, self.calendars, self.folder)
