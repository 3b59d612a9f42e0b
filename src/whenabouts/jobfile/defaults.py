"""A job file's `[defaults]`: which keys it takes, and which jobs each of them goes with."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.options.definitions import ACTION_OPTIONS, OPTIONS
from whenabouts.rules.cadences.pair import has_session_length
from whenabouts.rules.week_tables import entries

NOT_DEFAULTS = frozenset(
    {"seed", "on_checkout", *(name for name, option in OPTIONS.items() if option.selects)}
)


def with_defaults(own: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A job's options, with the defaults that go with it. The defaults are known to be valid."""
    if "when" in own:
        return _phrase_with_defaults(own, defaults)
    options = dict(own)
    chosen = {OPTIONS[key].selects for key in own if key in OPTIONS}
    for key, value in defaults.items():
        if OPTIONS[key].only_with and chosen.isdisjoint(OPTIONS[key].only_with):
            continue
        if key in own and key in ("env", "headers"):
            options[key] = _merged(key, value, own[key])
        elif key not in own and _fits(key, {**defaults, **own}):
            options[key] = value
    if isinstance(checkout := own.get("on_checkout"), dict):
        for_checkout = {key: value for key, value in defaults.items() if key in ACTION_OPTIONS}
        # What a check-out command takes from the main command comes before the defaults.
        for key in ("cwd", "env", "shell"):
            if "command" in own and key in own and key not in checkout:
                for_checkout.pop(key, None)
        options["on_checkout"] = with_defaults(checkout, for_checkout)
    return options


def _phrase_with_defaults(own: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A job with `when` takes the defaults that go with the options that it stands for."""
    said = {"on_days": None}  # A phrase always says which days.
    with suppress(ScheduleError):  # reported with the job's other problems
        said |= OPTIONS["when"].kind.read(own["when"])
    others = {key: value for key, value in own.items() if key != "when"}
    filled = with_defaults(said | others, defaults)
    return {**own, **{key: value for key, value in filled.items() if key not in said}}


def _fits(key: str, options: Mapping[str, Any]) -> bool:
    """Some options go with only one form of their cadence or action."""
    if key == "shell":
        return isinstance(options["command"], str)
    if key in ("group_limit", "group_rate"):
        return "group" in options
    if key == "spread" and "times" not in options:
        return False
    if key in ("times", "min_gap", "spread"):
        with suppress(ScheduleError):
            days = entries(OPTIONS["daily"].kind.read(options.get("daily")))
            return all(len(bounds) == 2 and bounds[0] != bounds[1] for bounds in days)
    if key == "extra" and "session" in options:
        with suppress(ScheduleError):
            return has_session_length(OPTIONS["session"].kind.read(options["session"]))
    return True


def _merged(key: str, default: object, own: object) -> object:
    read = OPTIONS[key].kind.read
    try:
        own_entries = read(own)
    except ScheduleError:
        return own  # reported with the job's other problems
    fold = str.lower if key == "headers" else str
    given = set(map(fold, own_entries))
    return {
        name: text for name, text in read(default).items() if fold(name) not in given
    } | own_entries
