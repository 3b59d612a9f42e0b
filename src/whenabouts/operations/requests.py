"""From the arguments of `add`, `add_many` and the decorator to declarations."""

from collections.abc import Callable, Mapping
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.declaring import Request
from whenabouts.options.declaration import Declaration, declare
from whenabouts.options.defaults import Defaults
from whenabouts.options.problems import shown
from whenabouts.schedule import Schedule


def request_of(
    name: str,
    schedule: Schedule | None,
    if_exists: str,
    options: Mapping[str, Any],
    defaults: Defaults,
) -> Request:
    return _declare(name, schedule, options, defaults), if_exists


def request_from(job: Mapping[str, Any], defaults: Defaults) -> Request:
    if not isinstance(job, Mapping) or "name" not in job:
        raise ScheduleError(Message("job.needs_name"))
    options = dict(job)
    name, schedule = options.pop("name"), options.pop("schedule", None)
    return request_of(name, schedule, options.pop("if_exists", "update"), options, defaults)


def decorated_declaration(
    function: Callable[..., Any],
    name: str | None,
    schedule: Schedule | None,
    options: Mapping[str, Any],
    defaults: Defaults,
) -> Declaration:
    name = getattr(function, "__name__", "") if name is None else name
    if options.get("call") is not None:
        raise ScheduleError(Message("job.call_with_decorator", job=name))
    return _declare(name, schedule, {**options, "call": function}, defaults, decorating=True)


def _declare(
    name: str,
    schedule: Schedule | None,
    options: Mapping[str, Any],
    defaults: Defaults,
    decorating: bool = False,
) -> Declaration:
    if schedule is None:
        return declare(name, options, defaults, decorating)
    if not isinstance(schedule, Schedule):
        raise ScheduleError(Message("job.not_a_schedule", job=name, value=shown(schedule)))
    own = {key: value for key, value in schedule._options().items() if value is not None}
    for key in own:
        if options.get(key) is not None:
            raise ScheduleError(Message("job.schedule_and_option", job=name, option=key))
    declaration = declare(name, {**options, **own}, defaults, decorating)
    declaration.warnings += [w for w in schedule._warnings if not declaration.warnings]
    return declaration
