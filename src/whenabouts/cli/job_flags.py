"""A flag for each job option, made from the options' one definition."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from whenabouts.cli.parsing import F, flag
from whenabouts.cli.suggestions import among, files
from whenabouts.messages import Message
from whenabouts.options.definitions import Option
from whenabouts.options.kinds import PATH, Flag

SECTIONS = {
    "schedule": Message("cli_help.schedule_options"),
    "policy": Message("cli_help.policy_options"),
    "action": Message("cli_help.action_options"),
}


def job_flags(options: Iterable[Option]) -> Callable[[F], F]:
    """Values are passed on as typed, so they are judged exactly as a job file's are."""

    def decorate(function: F) -> F:
        for option in reversed(list(options)):
            function = flag(
                f"--{option.name.replace('_', '-')}",
                about=option.help,
                section=SECTIONS[option.group],
                metavar=option.kind.metavar,
                is_flag=option.kind.flag is Flag.SWITCH or None,
                multiple=option.kind.flag in (Flag.REPEATED, Flag.PAIRS),
                shell_complete=files if option.kind is PATH else among(option.kind.choices),
            )(function)
        return function

    return decorate


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, False, ())}
