"""A job's options, turned into their stored form and back."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from whenabouts.actions.call.references import reference_of
from whenabouts.actions.call.signatures import signature_problem
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import ACTION_OPTIONS, OPTIONS, Defaults
from whenabouts.options.parse.actions import read_kwargs
from whenabouts.options.parse.values import read_name, read_text
from whenabouts.options.problems import Problem, shown
from whenabouts.options.schedule import expanded_seed, normalise_cadence
from whenabouts.options.validate import Validator
from whenabouts.rules.cadences import cadence_of
from whenabouts.variables import cached_env_file, using_variables

Functions = dict[str, Callable[..., Any]]
# Shared, and never changed. Each dict that a large batch keeps brings a garbage collection nearer.
_EMPTY: dict[str, Any] = {}
# Narrower than a shell's rule, so that a password such as `pa$sword` draws no warning.
_SHELL_VARIABLE = re.compile(r"\$\{[A-Za-z_]|(?<![\w$])\$(?:[A-Z_][A-Z0-9_]*\b|[a-z_]+(?:[/:]|$))")


class Declaration(msgspec.Struct, gc=False):
    """A validated job. `gc=False` spares the garbage collector from walking large batches."""

    name: str
    schedule: dict[str, Any]
    policy: dict[str, Any]
    action: dict[str, Any]
    seed: bytes | None
    """The job's own seed."""
    functions: Functions
    """The functions that were given as objects, under `main` and `on_checkout`."""
    warnings: tuple[Message, ...]
    decorated: bool = False

    def __repr__(self) -> str:
        """Without the seed and the other options that may be secret."""
        return f"Declaration({self.name!r})"


def declare(
    name: str, options: Mapping[str, Any], defaults: Defaults, decorating: bool = False
) -> Declaration:
    """Raises `ScheduleError` for the first problem. A value of None counts as not given."""
    declaration, validator = validate_job(name, options, defaults, decorating)
    if validator.problems:
        raise validator.problems[0].error()
    return declaration


def declare_like(model: Declaration, name: str, kwargs: object) -> Declaration | None:
    """`model` with another name and arguments; None if that needs a full validation."""
    try:
        name, given = read_name(name), read_kwargs(kwargs)
    except ScheduleError:
        return None
    if model.warnings or not given or given.keys() != model.action.get("kwargs", {}).keys():
        return None
    return msgspec.structs.replace(model, name=name, action={**model.action, "kwargs": given})


def validate_job(
    name: str, options: Mapping[str, Any], defaults: Defaults, decorating: bool = False
) -> tuple[Declaration, Validator]:
    """The declaration is usable only if the validator has no problems."""
    validator = Validator(name, options, OPTIONS, defaults.options)
    try:
        name = read_name(name)
    except ScheduleError as error:
        message = Message("option.job_name", job=shown(name), problem=error.reason)
        validator.problems.insert(0, Problem(None, message, error.reason))
    schedule = normalise_cadence(validator, defaults)
    policy = validator.groups["policy"]
    if policy and "group" not in policy and "group" not in validator.invalid:
        for key in sorted(policy.keys() & {"group_limit", "group_rate"}):
            validator.refuse(key, Message("group.needs_group"))
    if "env_file" in policy:
        with using_variables(_read_env_file(validator, defaults.folder)):
            seed = _check_variables(validator, check_notify=True)
            action, functions = _normalise_actions(validator, defaults.folder, decorating)
        # Alerts see only the policy, and attempts only the action.
        action["env_file"] = policy["env_file"]
    else:
        seed = _check_variables(validator, options.get("notify") is not None)
        action, functions = _normalise_actions(validator, defaults.folder, decorating)
    for key in ("description", "tags"):
        if key in policy:
            # Jobs with the same policy share one parsed copy, which a text for each would prevent.
            action[key] = policy.pop(key)
    warnings = tuple(each.message for each in validator.warnings) if validator.warnings else ()
    policy, functions = policy or _EMPTY, functions or _EMPTY
    declaration = Declaration(name, schedule, policy, action, seed, functions, warnings, decorating)
    return declaration, validator


def _check_variables(validator: Validator, check_notify: bool) -> bytes | None:
    """Checks each `${NAME}` outside the action. Takes the seed out of the schedule, expanded."""
    schedule, policy, seed = validator.groups["schedule"], validator.groups["policy"], None
    if "seed" in schedule:
        try:
            seed = expanded_seed(schedule.pop("seed"))
        except ScheduleError as error:
            validator.refuse("seed", error)
    if check_notify and "notify" in policy:
        validator.warn_of_unset_variables("notify", policy["notify"])
    if "ping" in policy:
        validator.warn_of_unset_variables("ping", [policy["ping"]])
    return seed


def _read_env_file(validator: Validator, folder: str | None) -> Mapping[str, str]:
    """Makes the path absolute. A bad file is only a warning: the job may run on another machine."""
    policy = validator.groups["policy"]
    try:
        path = os.path.join(folder or "", os.path.expanduser(policy["env_file"]))
        policy["env_file"] = os.path.abspath(path)
        return cached_env_file(policy["env_file"])
    except OSError:
        validator.refuse("env_file", Message("option.no_working_folder"))
    except ScheduleError as error:
        validator.warn("env_file", error.context or error.reason)
    return {}


def _normalise_actions(
    validator: Validator, folder: str | None, decorating: bool
) -> tuple[dict[str, Any], Functions]:
    """The action with its `on_checkout`, and the functions that were given as objects."""
    functions: Functions = {}
    action = _normalise_action(validator, folder, functions, "main", decorating)
    if "on_checkout" in action:
        checkout_validator = Validator(
            validator.job, action["on_checkout"], ACTION_OPTIONS, prefix="on_checkout."
        )
        checkout = action["on_checkout"] = _normalise_action(
            checkout_validator, folder, functions, "on_checkout", False
        )
        if "command" in checkout:
            for key in _shared_with_checkout(action, checkout):
                if checkout_validator.given.get(key) is None:
                    checkout[key] = action[key]
        validator.problems += checkout_validator.problems
        validator.warnings += checkout_validator.warnings
    return action, functions


def _shared_with_checkout(action: Mapping[str, Any], checkout: dict[str, Any]) -> list[str]:
    """The main command's options that a check-out command takes unless it gives its own."""
    keys = ("cwd", "env", "shell") if isinstance(checkout["command"], str) else ("cwd", "env")
    return [key for key in keys if key in action]


def _normalise_action(
    validator: Validator, folder: str | None, functions: Functions, role: str, decorating: bool
) -> dict[str, Any]:
    action = validator.groups["action"]
    validator.require("action", "option.no_action")
    if callable(function := action.get("call")):
        functions[role] = function
        action["call"], local = reference_of(function, decorating)
        if local:
            action["local"] = True
        kwargs_are_valid = "kwargs" not in validator.invalid
        if kwargs_are_valid and (problem := signature_problem(function, action.get("kwargs"))):
            validator.refuse("kwargs" if "kwargs" in action else "call", problem)
    elif "call" in action and folder is not None:
        action["path"] = folder
    elif "command" in action:
        _normalise_command(validator, action, folder)
    elif "http" in action:
        validator.warn_of_unset_variables("http", [action["http"]])
        validator.warn_of_unset_variables("headers", action.get("headers", {}).values())
    return action


def _normalise_command(validator: Validator, action: dict[str, Any], folder: str | None) -> None:
    if "shell" in action and not isinstance(action["command"], str):
        validator.refuse("shell", Message("option.shell_with_list"))
    for name, value in action.get("env", {}).items():
        if _SHELL_VARIABLE.search(value):
            validator.warn("env", Message("option.env_not_expanded", name=shown(name)))
    cwd = os.path.expanduser(action.get("cwd", ""))
    try:
        action["cwd"] = read_text(os.path.abspath(os.path.join(folder or "", cwd)))
    except OSError:
        validator.refuse("cwd", Message("option.no_working_folder"))
    except ScheduleError as error:
        validator.refuse("cwd", error)


def show_options(
    schedule: Mapping[str, Any], policy: Mapping[str, Any], action: Mapping[str, Any]
) -> dict[str, Any]:
    """Declaring the result gives the same job, but for the secrets, which are masked."""
    values = {**schedule, **policy, **action}
    if schedule and cadence_of(schedule).default_calendar and "on_days" not in schedule:
        values.setdefault("calendar", "every day")
    if "on_checkout" in values:
        values["on_checkout"] = _show_checkout(action)
    return _show(values)


def _show(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: option.kind.show(values[name]) for name, option in OPTIONS.items() if name in values
    }


def _show_checkout(action: Mapping[str, Any]) -> dict[str, Any]:
    checkout = dict(action["on_checkout"])
    if "command" in checkout:
        for key in _shared_with_checkout(action, checkout):
            # A missing key would inherit the main command's value, so show the default instead.
            checkout.setdefault(key, OPTIONS[key].default)
            if checkout[key] == action[key]:
                del checkout[key]
    return _show(checkout)
