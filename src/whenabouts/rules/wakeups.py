"""An agent's wake-up: the part that its job stores, and the whole object that an attempt gets.

The stored part is JSON text, in the option that will carry the whole: `kwargs`, `stdin` or `body`.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from whenabouts.rules.instants import SECOND, to_datetime
from whenabouts.rules.job.state import JobState, LiveRun

MARKER = "whenabouts_wakeup"
KEYWORD = "wakeup"
_START = f'{{"{MARKER}":'


def with_stored_wakeup(
    action: Mapping[str, Any], owner: str, name: str, prompt: str, hours: Sequence[int]
) -> dict[str, Any]:
    stored = {MARKER: {"owner": owner, "name": name, "prompt": prompt}, "hours": hours}
    # Three stars in an option would be taken for a masked secret, and might be replaced.
    text = json.dumps(stored, ensure_ascii=False).replace("**", "*\\u002a")
    return _carrying(action, text)


def stored_wakeup(action: Mapping[str, Any]) -> dict[str, str] | None:
    """The owner, name and prompt; None for an action that delivers no wake-up."""
    return _stored(action).get(MARKER)


def stored_hours(action: Mapping[str, Any]) -> tuple[int, ...]:
    """When the owner may be woken; empty for all day."""
    return tuple(_stored(action).get("hours", ()))


def _stored(action: Mapping[str, Any]) -> dict[str, Any]:
    text = action.get("kwargs", {}).get(KEYWORD) or action.get("stdin") or action.get("body")
    if not (isinstance(text, str) and text.startswith(_START)):
        return {}
    try:
        stored = json.loads(text)
        return {**stored, MARKER: {**stored[MARKER]}}
    except (ValueError, TypeError, RecursionError):  # Edited by hand: it is delivered as it is.
        return {}


def wakeup_for(stored: Mapping[str, str], job: JobState, run: LiveRun) -> dict[str, Any]:
    """All but `now`. A manual run is not counted, so it repeats the number of the run before."""
    timetable = job.timetable
    number = job.run_count
    if run.counts:
        number += sum(other.counts and other.slot <= run.slot for other in job.runs)
    most = 1 if "once" in timetable.values else timetable.values.get("max_runs")
    return {
        **stored,
        "key": run.key,
        "created_at": _local_time(job.origin.anchor, job),
        "due_at": _local_time(run.slot, job),
        "timezone": timetable.zone.key,
        "run_number": number,
        "runs_left": None if most is None else max(0, most - number),
    }


def with_whole_wakeup(
    action: Mapping[str, Any], wakeup: Mapping[str, Any], job: JobState, now: int
) -> dict[str, Any]:
    whole = {**wakeup, "now": _local_time(now, job)}
    # The line's end lets a shell's `read` take it, and `cat >>` keep one wake-up to a line.
    return _carrying(action, whole if "call" in action else json.dumps(whole) + "\n")


def _carrying(action: Mapping[str, Any], value: object) -> dict[str, Any]:
    if action.get("call") is not None:
        return {**action, "kwargs": {**(action.get("kwargs") or {}), KEYWORD: value}}
    return {**action, "body" if action.get("command") is None else "stdin": value}


def _local_time(instant: int, job: JobState) -> str:
    return to_datetime(instant // SECOND * SECOND, job.timetable.zone).isoformat()
