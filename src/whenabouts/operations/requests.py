"""From the arguments of `add`, `add_many` and the decorator to declarations."""

import threading
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, NoneType
from typing import Any

from whenabouts import log
from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.forks import register_after_fork
from whenabouts.messages import Message
from whenabouts.operations.declare import Request, declare_decorated
from whenabouts.operations.refusals import Refusals
from whenabouts.options.declaration import Declaration, declare, declare_like
from whenabouts.options.definitions import Defaults
from whenabouts.options.problems import about, shown
from whenabouts.schedule import Schedule

_IF_EXISTS = ("update", "replace", "keep", "error")
_PLAIN = frozenset((str, int, NoneType, FunctionType, Schedule))


def request_of(
    name: str,
    schedule: Schedule | None,
    if_exists: str,
    options: Mapping[str, Any],
    defaults: Defaults,
) -> Request:
    return _request(_declare(name, schedule, options, defaults), if_exists)


def requests_from(jobs: Iterable[Mapping[str, Any]], defaults: Defaults) -> list[Request]:
    """Jobs in a row that differ only in name and arguments have their options checked once."""
    requests: dict[str, Request] = {}
    refusals, before, model = Refusals(), None, None
    for index, job in enumerate(jobs):
        try:
            if not isinstance(job, (dict, Mapping)) or "name" not in job:
                raise ScheduleError(Message("job.needs_name"))
            options = dict(job)
            name, if_exists = options.pop("name"), options.pop("if_exists", "update")
            declaration, shared = None, _without_arguments(options)
            if model and shared is not None and shared == before:
                declaration = declare_like(model, name, options["kwargs"])
            model = declaration or _declare(name, options.pop("schedule", None), options, defaults)
            before = shared
            if model.name in requests:
                raise ScheduleError(Message("job.twice", job=model.name))
            requests[model.name] = _request(model, if_exists)
        except ScheduleError as error:
            refusals.add(index, error)
    refusals.raise_any()
    return list(requests.values())


def _request(declaration: Declaration, if_exists: str) -> Request:
    if if_exists not in _IF_EXISTS:
        value = shown(if_exists)
        raise ScheduleError(Message("job.bad_if_exists", job=declaration.name, value=value))
    return Request(declaration, if_exists)


def _without_arguments(options: dict[str, Any]) -> dict[str, Any] | None:
    """None if equal values need not be the same options: a list can change, and True equals 1."""
    if "kwargs" not in options:
        return None
    shared = options.copy()
    del shared["kwargs"]
    return shared if _PLAIN.issuperset(map(type, shared.values())) else None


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
    if options.get("remove_after") is not None:
        problem = about("remove_after", None, Message("tags.remove_after_declared"))
        raise ScheduleError(Message("job.about", job=name, problem=problem))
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
    declaration.warnings = declaration.warnings or schedule._warnings
    return declaration


class DecoratedJobs:
    """Jobs declared by decorator wait for the store's first use, so importing opens nothing."""

    def __init__(self, scheduler: SchedulerContext) -> None:
        self._scheduler = scheduler
        self._names: set[str] = set()
        self._waiting: list[Declaration] = []
        self._in_use = False
        self._lock = threading.RLock()
        register_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()

    def add(self, declaration: Declaration) -> None:
        with self._lock:
            if declaration.name in self._names:
                raise ScheduleError(Message("job.decorated_twice", job=declaration.name))
            self._names.add(declaration.name)
            self._scheduler.runner.functions.keep(declaration.name)
            self._scheduler.runner.functions.register(declaration.name, declaration.functions)
            self._scheduler.on_new_functions()
            self._waiting.append(declaration)
            if self._in_use:
                self.store()

    def store(self) -> None:
        with self._lock:
            self._in_use = True
            waiting, self._waiting = self._waiting, []
            try:
                warnings = declare_decorated(self._scheduler, waiting) if waiting else []
            except BaseException:
                self._waiting = waiting
                raise
        for warning in warnings:
            log.warn(warning)
