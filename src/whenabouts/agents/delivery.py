"""Turning a toolkit's `deliver` into the action options of one job."""

from collections.abc import Mapping, Sequence
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import ACTION_OPTIONS
from whenabouts.rules.wakeups import KEYWORD, with_stored_wakeup
from whenabouts.scheduler.facade import check_action


def check_delivery(deliver: Mapping[str, Any]) -> None:
    """Raises `ScheduleError`, so that the operator hears of a mistake before any model does."""
    if not isinstance(deliver, Mapping) or not deliver.keys() <= ACTION_OPTIONS.keys():
        raise ScheduleError(Message("delivery.not_action", choices=list(ACTION_OPTIONS)))
    kwargs = deliver.get("kwargs") or {}
    if not isinstance(kwargs, Mapping):
        raise ScheduleError(Message("delivery.kwargs_not_mapping"))
    for option in ("stdin", "body"):
        if deliver.get(option) is not None:
            raise ScheduleError(Message("delivery.taken", option=option))
    if KEYWORD in kwargs:
        raise ScheduleError(Message("delivery.taken", option=f"kwargs.{KEYWORD}"))
    check_action("deliver", action_options(deliver, owner="", name="", prompt=""))


def action_options(
    deliver: Mapping[str, Any], *, owner: str, name: str, prompt: str, hours: Sequence[int] = ()
) -> dict[str, Any]:
    """Options for `Scheduler.add`. `name` is the model's name for the job.

    The engine adds the wake-up's other fields as each attempt starts.
    """
    return with_stored_wakeup(deliver, owner, name, prompt, hours)
