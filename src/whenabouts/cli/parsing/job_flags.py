"""A flag for each job option, made from the options' one definition."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

from whenabouts.cli.parsing.base import F, UsageError, combined, flag
from whenabouts.cli.parsing.suggestions import files, one_of
from whenabouts.messages import Message
from whenabouts.options.definitions import Option
from whenabouts.options.kinds import PATH, FlagStyle

SECTIONS = {
    "schedule": Message("cli_help.schedule_options"),
    "policy": Message("cli_help.policy_options"),
    "action": Message("cli_help.action_options"),
}


def job_flags(options: Iterable[Option]) -> Callable[[F], F]:
    """Values are passed on as typed, so they are checked exactly as a job file's are."""
    return combined(*map(_job_flag, options))


def _job_flag(option: Option) -> Callable[[F], F]:
    is_switch = option.kind.flag is FlagStyle.SWITCH
    callbacks = {
        FlagStyle.TEXT: only_value,
        FlagStyle.JSON: only_value,
        FlagStyle.BY_WEEKDAY: _value_or_pairs,
    }
    return flag(
        f"--{option.name.replace('_', '-')}",
        *(["--tag"] if option.name == "tags" else []),
        about=option.help,
        section=SECTIONS[option.group],
        metavar=option.kind.metavar,
        is_flag=is_switch or None,
        multiple=not is_switch,
        callback=callbacks.get(option.kind.flag),
        shell_complete=files if option.kind is PATH else one_of(option.kind.choices),
    )


def only_value(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    if len(set(values)) > 1:
        raise UsageError(Message("cli.flag_twice", flag=param.opts[0]), context)
    return values[0] if values else None


def _value_or_pairs(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    if values and all("=" in value for value in values):
        return "; ".join(dict.fromkeys(values))
    return only_value(context, param, values)


def given_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, False, ())}
