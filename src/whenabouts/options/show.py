"""Normalised values, written back as a job file would give them."""

from collections.abc import Mapping
from typing import Any

from whenabouts.options.action import shared_with_checkout
from whenabouts.options.definitions import OPTIONS


def show_options(
    schedule: Mapping[str, Any], policy: Mapping[str, Any], action: Mapping[str, Any]
) -> dict[str, Any]:
    """Declaring the result gives the same job, but for the secrets, which are masked."""
    values = {**schedule, **policy, **action}
    if "checkin" in values:
        values.setdefault("calendar", "every day")
    if "on_checkout" in values:
        values["on_checkout"] = _show_checkout(dict(action))
    return _show(values)


def _show(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: option.kind.show(values[name]) for name, option in OPTIONS.items() if name in values
    }


def _show_checkout(action: dict[str, Any]) -> dict[str, Any]:
    checkout = dict(action["on_checkout"])
    if "command" in checkout:
        for key in shared_with_checkout(action, checkout):
            # Left out, it would be inherited.
            if checkout.setdefault(key, OPTIONS[key].default) == action[key]:
                del checkout[key]
    return _show(checkout)
