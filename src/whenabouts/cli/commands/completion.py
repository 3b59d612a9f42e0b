import click

from whenabouts.cli import terminal
from whenabouts.cli.flags import OneOf, language_flag
from whenabouts.cli.parsing import command
from whenabouts.cli.shells import SHELLS, completer
from whenabouts.messages import Message


@command(Message("setup.help_completion"), more=Message("setup.help_completion_more"))
@click.argument("shell", metavar="|".join(SHELLS), type=OneOf(SHELLS))
@language_flag
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    terminal.write([completer(shell, context.find_root().command).source()], end="")
