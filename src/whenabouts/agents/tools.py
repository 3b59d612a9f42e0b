"""The tools as a model sees them, and the reading of its arguments."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from whenabouts.agents.limits import Limits
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_length
from whenabouts.options.parse.values import is_integer, read_name, read_text, read_word
from whenabouts.options.problems import nearest, read_named, shown
from whenabouts.rules.durations import format_duration

MAX_NAME = 64


class Tool(NamedTuple):
    description: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_TIMING = ("max_runs", "not_before", "not_after", "calendar", "between")
TOOLS = {
    "schedule": Tool(
        "Be woken later with a prompt, once or repeatedly. The same name updates that job, so "
        "give every argument again. Times are local to {zone}: do not convert them. Limits: "
        "{max_jobs} jobs, repeats at least {min_interval} apart, {max_per_day} wake-ups a day, "
        "{lifetime} ahead{hours}.",
        ("name", "prompt", "when"),
        _TIMING,
    ),
    "preview": Tool(
        "See what a schedule means and its next times, without storing it.", ("when",), _TIMING
    ),
    "list": Tool("List your active and paused jobs. Every tool also gives the local time, as now."),
    "history": Tool("See what a job delivered, and what it did not and why.", ("name",)),
    "pause": Tool(
        "Pause a job. Wake-ups that fall due meanwhile are skipped.", ("name",), ("until",)
    ),
    "resume": Tool("Resume a paused job.", ("name",)),
    "cancel": Tool("End a job, and free its place.", ("name",)),
}
_ARGUMENTS = {
    "name": 'The job\'s short name, such as "check-build".',
    "prompt": "What you will be told on waking. Include all that you will need to know. "
    "At most {max_prompt} characters.",
    "when": 'An English phrase or a cron expression. Once: "in 20 minutes", "tomorrow at 9", '
    '"2027-03-01 at 14:30". Repeating: "every 2 hours", "every weekday at about 9", '
    '"3 times a week between 10 and 16". Random gaps: "every 2h..3d".',
    "max_runs": "Stop after this many wake-ups, counting those that the job has already had.",
    "not_before": 'The first local date or time, such as "2027-03-01" or "2027-03-01 09:00".',
    "not_after": "The last local date or time, in the same form.",
    "calendar": 'Skip days off: "weekdays", or a holiday code such as "US" or "DE-BY".',
    "between": 'Only for random gaps: the hours to keep to, such as "09:00..21:00".',
    "until": 'When to resume by itself, such as "3d", "tomorrow 09:00" or "2027-03-01".',
}


def definitions(limits: Limits, zone: str) -> list[dict[str, Any]]:
    facts = vars(limits) | {
        "zone": zone,
        "min_interval": format_duration(parse_length(limits.min_interval)),
        "lifetime": format_duration(parse_length(limits.lifetime)),
        "hours": f", only within {limits.hours}" if limits.hours else "",
    }
    return [
        {
            "name": name,
            "description": tool.description.format_map(facts),
            "input_schema": {
                "type": "object",
                "properties": {
                    argument: {
                        "type": "integer" if argument == "max_runs" else "string",
                        "description": _ARGUMENTS[argument].format_map(facts),
                    }
                    for argument in (*tool.required, *tool.optional)
                },
                "required": list(tool.required),
                "additionalProperties": False,
            },
        }
        for name, tool in TOOLS.items()
    ]


def read_arguments(tool: object, arguments: object, limits: Limits) -> dict[str, Any]:
    """The arguments that were given a value. Models send null or "" for those they do not use."""
    if not isinstance(tool, str) or tool not in TOOLS:
        raise ScheduleError(Message("agent.unknown_tool", tool=shown(tool), tools=list(TOOLS)))
    _, required, optional = TOOLS[tool]
    given = {}
    for name, value in _as_mapping(arguments).items():
        if name not in (*required, *optional):
            raise ScheduleError(_unknown_argument(tool, name, [*required, *optional]))
        if value is not None and not (isinstance(value, str) and not value.strip()):
            given[name] = _read_value(name, value, limits)
    if missing := [name for name in required if name not in given]:
        raise ScheduleError(Message("agent.missing", tool=tool, arguments=missing))
    return given


def _as_mapping(arguments: object) -> Mapping[Any, object]:
    if isinstance(arguments, str):
        # Some model APIs hand over the arguments as JSON text.
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            raise ScheduleError(Message("agent.not_object")) from None
    if arguments is not None and not isinstance(arguments, Mapping):
        raise ScheduleError(Message("agent.not_object"))
    return arguments or {}


def _unknown_argument(tool: str, name: object, known: list[str]) -> Message:
    if not known:
        return Message("agent.takes_nothing", tool=tool)
    if isinstance(name, str) and (meant := nearest(name, known)):
        return Message("agent.misspelt", argument=shown(name), meant=meant[0])
    return Message("agent.unknown_argument", argument=shown(name), tool=tool, arguments=known)


def _read_value(name: str, value: object, limits: Limits) -> object:
    if name == "max_runs":
        return value
    if name == "name" and is_integer(value):
        value = str(value)
    if not isinstance(value, str):
        raise ScheduleError(Message("agent.not_text", argument=name))
    if name == "prompt":
        if len(value) > limits.max_prompt:
            most = limits.max_prompt
            raise ScheduleError(Message("agent.long_prompt", length=len(value), most=most))
        return read_named(name, value, read_text)
    if name == "name":
        # A slash ends the owner's part of a stored name, so one here could reach another's job.
        if len(value.strip()) > MAX_NAME or "/" in value:
            raise ScheduleError(Message("agent.bad_name", most=MAX_NAME))
        return read_named(name, value, read_name)
    return read_named(name, value, read_word)
