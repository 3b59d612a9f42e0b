"""The options that say what to run: checked against each other, and filled in."""

import os
from collections.abc import Callable
from typing import Any

from whenabouts.actions.call.functions import signature_problem
from whenabouts.actions.call.references import reference_of
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import ACTION_OPTIONS
from whenabouts.options.review import Review
from whenabouts.options.values import read_text

Functions = dict[str, Callable[..., Any]]


def normalise_actions(
    review: Review, folder: str | None, decorating: bool
) -> tuple[dict[str, Any], Functions]:
    """The action with its `on_checkout`, and the functions that were given as objects."""
    functions: Functions = {}
    action = _normalise(review, folder, functions, "main", decorating)
    if "on_checkout" in action:
        second = Review(review.job, action["on_checkout"], ACTION_OPTIONS, prefix="on_checkout.")
        checkout = action["on_checkout"] = _normalise(
            second, folder, functions, "on_checkout", False
        )
        if "command" in checkout:
            for key in shared_with_checkout(action, checkout):
                if second.given.get(key) is None:
                    checkout[key] = action[key]
        review.problems += second.problems
        review.warnings += second.warnings
    return action, functions


def shared_with_checkout(action: dict[str, Any], checkout: dict[str, Any]) -> list[str]:
    """The main command's options that a check-out command takes unless it gives its own."""
    keys = ("cwd", "env", "shell") if isinstance(checkout["command"], str) else ("cwd", "env")
    return [key for key in keys if key in action]


def _normalise(
    review: Review, folder: str | None, functions: Functions, role: str, decorating: bool
) -> dict[str, Any]:
    action = review.groups["action"]
    review.require("action", "option.no_action")
    if callable(function := action.get("call")):
        functions[role] = function
        _normalise_function(review, action, decorating)
    elif "call" in action and folder is not None:
        action["path"] = folder
    elif "command" in action:
        _normalise_command(review, action, folder)
    elif "http" in action:
        review.warn_of_unset_variables("http", [action["http"]])
        review.warn_of_unset_variables("headers", action.get("headers", {}).values())
    return action


def _normalise_function(review: Review, action: dict[str, Any], decorating: bool) -> None:
    function = action["call"]
    action["call"], local = reference_of(function, decorating)
    if local:
        action["local"] = True
    if "kwargs" not in review.unread:
        problem = signature_problem(function, action.get("kwargs", {}))
        if problem:
            review.refuse("kwargs" if "kwargs" in action else "call", problem)


def _normalise_command(review: Review, action: dict[str, Any], folder: str | None) -> None:
    if "shell" in action and not isinstance(action["command"], str):
        review.refuse("shell", Message("option.shell_with_list"))
    cwd = os.path.expanduser(action.get("cwd", ""))
    try:
        action["cwd"] = read_text(os.path.abspath(os.path.join(folder or "", cwd)))
    except OSError:
        review.refuse("cwd", Message("option.no_working_folder"))
    except ScheduleError as error:
        review.refuse("cwd", error)
