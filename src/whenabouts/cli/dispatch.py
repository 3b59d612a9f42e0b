"""Find the command, run it in the reader's language, and turn what goes wrong into a status."""

import os
from importlib import import_module
from itertools import zip_longest

import click

from whenabouts.cli.commands import COMMANDS
from whenabouts.cli.output import terminal
from whenabouts.cli.output.progress_line import showing_progress
from whenabouts.cli.parsing.base import (
    BAD_INPUT,
    COMPLETION_VARIABLE,
    FAILURE,
    INTERRUPTED,
    Command,
    Group,
    UsageError,
    flag,
    group,
    prints_and_exits,
    require_subcommand,
    usage_problem,
)
from whenabouts.cli.parsing.flags import language_flag
from whenabouts.errors import JobNotFound, ScheduleError, WhenaboutsError
from whenabouts.messages import Message, advise_commands, use_language
from whenabouts.variables import use_shared_file


class LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        found: Command = getattr(import_module(f"whenabouts.cli.commands.{module}"), attribute)
        return found


def _version(_: click.Context) -> str:
    from importlib.metadata import version

    return f"whenabouts {version('whenabouts')}"


@group(Message("cli_help.whenabouts"), more=Message("cli_help.whenabouts_more"), cls=LazyGroup)
@flag("--version", about=Message("cli_help.version"), **prints_and_exits(_version))
@language_flag
def whenabouts() -> None:
    require_subcommand()


def dispatch(arguments: list[str]) -> int:
    terminal.reconfigure(errors="backslashreplace")
    with (
        use_language(_requested_language(arguments)),
        advise_commands(),
        terminal.printing_logged_warnings(),
    ):
        try:
            if instruction := os.getenv(COMPLETION_VARIABLE):
                from whenabouts.cli.commands.completion import answer_shell

                answer_shell(instruction, whenabouts)
                return 0
            _refuse_undecodable(arguments)
            with showing_progress():
                return int(whenabouts.main(arguments, "whenabouts", standalone_mode=False) or 0)
        except click.UsageError as error:
            terminal.print_error(usage_problem(error))
            path = error.ctx.command_path if error.ctx else "whenabouts"
            terminal.write([Message("cli.see_help", command=path).render()], error=True)
            return BAD_INPUT
        except (WhenaboutsError, OSError) as error:
            problem, status = describe_failure(error)
            terminal.print_error(problem)
            return status
        except click.Abort:
            return INTERRUPTED
        finally:
            use_shared_file(None)


def describe_failure(error: WhenaboutsError | OSError) -> tuple[Message | str, int]:
    """What to print, and the exit status."""
    if not isinstance(error, WhenaboutsError):
        return Message("cli.system_error", error=str(error)), FAILURE
    is_bad_input = isinstance(error, ScheduleError | JobNotFound)
    return error.render(), BAD_INPUT if is_bad_input else FAILURE


def _requested_language(arguments: list[str]) -> str | None:
    """Found before parsing, because the parser's help and errors need the language."""
    language = None
    for argument, following in zip_longest(arguments, arguments[1:]):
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
