"""`completion`: click's protocol, with scripts that keep any job's name as text."""

import os
import re
import shlex
from contextlib import suppress

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    split_arg_string,
)

from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import COMPLETION_VARIABLE, UsageError, command
from whenabouts.cli.parsing.flags import OneOf, language_flag
from whenabouts.messages import Message

_CURSOR = "\0"  # Marks the end of the line. No environment variable can contain it.


class _Shell(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Each item is the whole word, so one for `--lang=r` is `--lang=ru`."""
        flag = re.match(r"(--[^=]*=)?", incomplete)
        items = super().get_completions(args, incomplete)
        for item in items:
            if flag and item.type == "plain":
                item.value = flag[0] + item.value
        return items


class _Bash(_Shell, BashComplete):
    """Bash splits words at `:` and `=`, and inserts a reply unquoted. So the script sends the
    line up to the cursor, and the end of it that a reply will replace."""

    source_template = """\
%(complete_func)s() {
    local reply
    COMPREPLY=()
    while IFS= read -r reply; do
        case $reply in
            file,*) compopt -o default ;;
            dir,*) compopt -o dirnames ;;
            plain,*) COMPREPLY+=("${reply#plain,}") ;;
        esac
    done < <(env COMP_TYPED="${COMP_LINE:0:COMP_POINT}" COMP_REPLACED="$2" \\
        %(complete_var)s=bash_complete "${1/#\\~\\//$HOME/}" 2>/dev/null)
}
complete -F %(complete_func)s %(prog_name)s
"""

    def source(self) -> str:
        return ShellComplete.source(self)  # Unlike click's script, ours needs no recent bash.

    def get_completion_args(self) -> tuple[list[str], str]:
        if "COMP_TYPED" not in os.environ:
            return super().get_completion_args()
        _, *words, last = split_arg_string(os.environ["COMP_TYPED"] + _CURSOR)
        return words, last.removesuffix(_CURSOR)

    def format_completion(self, item: CompletionItem) -> str:
        if "COMP_TYPED" not in os.environ or item.type != "plain":
            return super().format_completion(item)
        kept = os.environ["COMP_TYPED"].removesuffix(os.environ["COMP_REPLACED"])
        start_of_word = split_arg_string(kept + _CURSOR)[-1].removesuffix(_CURSOR)
        rest = item.value[len(start_of_word) :]
        return f"plain,{_quoted_after(kept, rest)}"


def _quoted_after(line: str, text: str) -> str:
    """`text` as bash must be given it at the end of `line`, which may leave a quote open."""
    # The open quote is the one that, once added, lets the line be parsed.
    for quote in ("", "'", '"'):
        with suppress(ValueError):
            shlex.split(line + quote)
            break
    if not quote:
        return re.sub(r"[^\w./,+-]", r"\\\g<0>", text)
    if quote == "'":
        text = text.replace("'", r"'\''")
    else:
        text = re.sub(r'[\\$`"]', r"\\\g<0>", text).replace("!", r'"\!"')
    # Bash closes the quote, unless the reply ends in that character.
    return text + quote if text.endswith(quote) else text


class _Zsh(_Shell, ZshComplete):
    pass


class _Fish(_Shell, FishComplete):
    source_template = """\
function %(complete_func)s
    set -l typed (commandline -cp | string collect)
    set -l word (commandline -ct)
    for reply in (env %(complete_var)s=fish_complete COMP_WORDS="$typed" COMP_CWORD="$word" \\
            %(prog_name)s 2>/dev/null)
        set -l parts (string split -m 1 , -- $reply)
        switch $parts[1]
            case file
                __fish_complete_path $parts[2]
            case dir
                __fish_complete_directories $parts[2]
            case plain
                printf '%%s\\n' $parts[2]
        end
    end
end
complete --no-files --command %(prog_name)s --arguments '(%(complete_func)s)'
"""


SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


def answer_shell(instruction: str, program: click.Command) -> None:
    shell, _, wanted = instruction.partition("_")
    if shell not in SHELLS or wanted not in ("source", "complete"):
        raise UsageError(Message("setup.bad_instruction", value=instruction, shells=list(SHELLS)))
    completer = SHELLS[shell](program, {}, "whenabouts", COMPLETION_VARIABLE)
    if wanted == "source":
        terminal.write([completer.source()], end="")
        return
    # A half-typed line is often wrong, and an error would land in the middle of it.
    with suppress(Exception):
        terminal.write([completer.complete()])


@command(Message("setup.help_completion"), more=Message("setup.help_completion_more"))
@click.argument("shell", metavar="|".join(SHELLS), type=OneOf(SHELLS))
@language_flag
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    answer_shell(f"{shell}_source", context.find_root().command)
