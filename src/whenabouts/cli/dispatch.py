"""Find the command, run it in the reader's language, and turn what goes wrong into a status."""

import os
from importlib import import_module

import click

from whenabouts.cli.commands import COMMANDS
from whenabouts.cli.output import terminal
from whenabouts.cli.output.progress_line import showing_progress
from whenabouts.cli.parsing.base import (
    COMPLETION_VARIABLE,
    Command,
    Group,
    UsageError,
    flag,
    usage_problem,
)
from whenabouts.cli.parsing.flags import language_flag
from whenabouts.errors import JobNotFound, ScheduleError, WhenaboutsError
from whenabouts.messages import Message, speaking

FAILURE, BAD_INPUT, INTERRUPTED = 1, 2, 130


class LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        found: Command = getattr(import_module(f"whenabouts.cli.commands.{module}"), attribute)
        return found


def print_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from importlib.metadata import version

        terminal.write([f"whenabouts {version('whenabouts')}"])
        context.exit()


@click.command(
    cls=LazyGroup,
    about=Message("cli_help.whenabouts"),
    more=Message("cli_help.whenabouts_more"),
    invoke_without_command=True,
)
@flag(
    "--version",
    about=Message("cli_help.version"),
    is_flag=True,
    expose_value=False,
    callback=print_version,
)
@language_flag
@click.pass_context
def whenabouts(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        terminal.write([context.get_help()], error=True)
        context.exit(BAD_INPUT)


def dispatch(arguments: list[str]) -> int:
    terminal.tolerate_any_encoding()
    with speaking(_asked_language(arguments)), terminal.telling_logged_warnings():
        try:
            if instruction := os.getenv(COMPLETION_VARIABLE):
                from whenabouts.cli.commands.completion import answer

                answer(instruction, whenabouts)
                return 0
            _refuse_undecodable(arguments)
            with showing_progress():
                return int(whenabouts.main(arguments, "whenabouts", standalone_mode=False) or 0)
        except click.UsageError as error:
            terminal.complain(usage_problem(error))
            path = error.ctx.command_path if error.ctx else "whenabouts"
            terminal.write([Message("cli.see_help", command=path).render()], error=True)
            return BAD_INPUT
        except WhenaboutsError as error:
            terminal.complain(error.render())
            return BAD_INPUT if isinstance(error, ScheduleError | JobNotFound) else FAILURE
        except OSError as error:
            terminal.complain(Message("cli.system_error", error=str(error)))
            return FAILURE
        except click.Abort:
            return INTERRUPTED


def _asked_language(arguments: list[str]) -> str | None:
    """Read ahead of the parser, whose own help and complaints need the language."""
    language = None
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if argument == "--":
            break
        if argument == "--lang":
            language = following
        elif argument.startswith("--lang="):
            language = argument.removeprefix("--lang=")
    return language


def _refuse_undecodable(arguments: list[str]) -> None:
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise UsageError(Message("cli.undecodable", value=argument)) from None
