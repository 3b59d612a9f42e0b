"""A job as declared: its name and options, checked and normalised."""

from collections.abc import Mapping
from typing import Any

import msgspec

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.action import Functions, normalise_actions
from whenabouts.options.arguments import read_kwargs
from whenabouts.options.defaults import Defaults
from whenabouts.options.definitions import OPTIONS
from whenabouts.options.problems import Problem, shown
from whenabouts.options.review import Review
from whenabouts.options.schedule import expanded_seed, normalise_cadence
from whenabouts.options.values import read_name

__all__ = ["Declaration", "Defaults", "Problem", "declare", "examine"]


class Declaration(msgspec.Struct, gc=False):
    """Untracked, since the collector would walk each of a large batch many times."""

    name: str
    schedule: dict[str, Any]
    policy: dict[str, Any]
    action: dict[str, Any]
    seed: bytes | None
    """The job's own seed."""
    functions: Functions
    """The functions that were given as objects, under `main` and `on_checkout`."""
    warnings: tuple[Message, ...]

    def __repr__(self) -> str:
        """Without the seed and the other options that may be secret."""
        return f"Declaration({self.name!r})"


def declare(
    name: str, options: Mapping[str, Any], defaults: Defaults, decorating: bool = False
) -> Declaration:
    """Raises `ScheduleError` for the first problem. A value of None counts as not given."""
    declaration, review = examine(name, options, defaults, decorating)
    if review.problems:
        raise review.problems[0].error()
    return declaration


def declare_like(model: Declaration, name: str, kwargs: object) -> Declaration | None:
    """`model` with another name and arguments; None where only a whole review can judge that."""
    try:
        name, given = read_name(name), read_kwargs(kwargs)
    except ScheduleError:
        return None
    if model.warnings or not given or given.keys() != model.action.get("kwargs", {}).keys():
        return None
    return msgspec.structs.replace(model, name=name, action={**model.action, "kwargs": given})


def examine(
    name: str, options: Mapping[str, Any], defaults: Defaults, decorating: bool = False
) -> tuple[Declaration, Review]:
    """The declaration is sound only if the review has no problems."""
    review = Review(name, options, OPTIONS, defaults.options)
    try:
        name = read_name(name)
    except ScheduleError as error:
        message = Message("option.job_name", job=shown(name), problem=error.reason)
        review.problems.insert(0, Problem(None, message, error.reason))
    schedule = normalise_cadence(review, defaults)
    seed = _take_seed(review, schedule) if "seed" in schedule else None
    policy = review.groups["policy"]
    if "notify" in policy and options.get("notify") is not None:
        review.warn_of_unset_variables("notify", policy["notify"])
    action, functions = normalise_actions(review, defaults.folder, decorating)
    warnings = tuple([warning.message for warning in review.warnings])
    return Declaration(name, schedule, policy, action, seed, functions, warnings), review


def _take_seed(review: Review, schedule: dict[str, Any]) -> bytes | None:
    try:
        return expanded_seed(schedule.pop("seed"))
    except ScheduleError as error:
        review.refuse("seed", error)
        return None
