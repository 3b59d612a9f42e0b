"""A schedule as a job file's table, written so that the file's defaults do not change it."""

from collections.abc import Mapping

from whenabouts.jobfile.defaults import with_defaults
from whenabouts.jobfile.toml import toml_key, toml_value
from whenabouts.messages import Message
from whenabouts.options.definitions import OPTIONS
from whenabouts.schedule import Schedule
from whenabouts.scheduler.facade import schedule_options

# The value with which each option has no effect.
_NEUTRAL = {
    "calendar": "every day",
    "on_days": "every day",
    **{name: OPTIONS[name].default for name in ("times", "min_gap", "spread", "chance", "jitter")},
    "max_runs": "unlimited",
}


def snippet(name: str, schedule: Schedule, phrase: str | None) -> str:
    """`phrase` is the `when` that the schedule was made from, if any."""
    own = {key: value for key, value in schedule_options(schedule).items() if value is not None}
    has_several_times = "times" in own
    if isinstance(own.get("calendar"), dict):
        own["calendar"] = own["calendar"]["name"]  # The job file defines it.
    if phrase:
        said = OPTIONS["when"].kind.read(phrase)
        others = {k: v for k, v in own.items() if k not in said and not OPTIONS[k].selects}
        own = {"when": " ".join(phrase.split()), **others}
    pinned = {
        key: value
        for key, value in with_defaults(own, _NEUTRAL).items()
        if key not in own and (has_several_times or key not in ("min_gap", "spread"))
    }
    lines = [f"[jobs.{toml_key(name)}]", *_lines({**own, "command": "echo hello"})]
    if pinned:
        lines += [f"# {Message('timeline.pinned').render()}", *_lines(pinned)]
    return "\n".join([*lines, ""])


def _lines(options: Mapping[str, object]) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in options.items()]
