"""A job's options with some of them changed, as `update` asks."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.options.definitions import OPTIONS, PAIR, Option
from whenabouts.rules.cadences.pair import Pair


def with_changes(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new kind of cadence or action drops the old one, and the options that only it took.

    The result has None for a removed option, so that a misspelt name is still refused.
    """
    kept, given = dict(options), dict(changes)
    if changes.get("when") is not None:
        said: Mapping[str, Any] = {}
        with suppress(ScheduleError):  # reported when the result is validated
            said = OPTIONS["when"].kind.read(changes["when"])
        given = {**said, **given}
        # A phrase says the whole cadence, so no part of the old one stays, even of the same kind.
        kept = {
            key: value
            for key, value in kept.items()
            if key not in said and not (OPTIONS[key].group == "schedule" and _owners(OPTIONS[key]))
        }
    old, new = _chosen(options), _chosen(given)
    dropped = {old[group] for group in new.keys() & old.keys() if new[group] != old[group]}
    for key in list(kept):
        owners = _owners(OPTIONS[key])
        if owners & dropped and owners.isdisjoint(new.values()):
            del kept[key]
    if PAIR in dropped and kept.get("calendar") == Pair.default_calendar:
        del kept["calendar"]
    return kept | dict(changes)


def _owners(option: Option) -> set[str]:
    """The cadences or actions that the option is a part of. Empty if it suits them all."""
    return {option.selects} if option.selects else set(option.only_with)


def _chosen(options: Mapping[str, Any]) -> dict[str, str]:
    """For `schedule` and `action`, the cadence or action that these options select."""
    given = (OPTIONS.get(key) for key, value in options.items() if value not in (None, False))
    return {
        option.group: option.selects
        for option in given
        if option and option.selects and option.selects != "when"
    }
