"""The flags that many commands share, and the kinds of value that flags take."""

import re
from collections.abc import Iterable
from typing import Any

import click

from whenabouts.cli.parsing.base import F, UsageError, flag
from whenabouts.cli.parsing.suggestions import files, job_names, one_of
from whenabouts.messages import LANGUAGES, Message

# A larger number is a typing mistake, and SQL's LIMIT may not hold it.
MAX_NUMBER = 1_000_000_000


class _Value(click.ParamType):  # type: ignore[type-arg]
    name = "value"

    def error(self, key: str, param: click.Parameter | None, **fields: Any) -> UsageError:
        return UsageError(Message(key, flag=param.opts[-1] if param else "", **fields))


class Number(_Value):
    def __init__(self, minimum: int, maximum: int = MAX_NUMBER) -> None:
        self.min, self.max = minimum, maximum

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value).strip()
        if re.fullmatch(r"[0-9]{1,18}", text) and self.min <= int(text) <= self.max:
            return int(text)
        raise self.error("cli.bad_number", param, value=value, least=self.min, most=self.max)


class OneOf(_Value):
    def __init__(self, choices: Iterable[str]) -> None:
        self.choices = [str(choice) for choice in choices]

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if (word := str(value).strip().lower()) in self.choices:
            return word
        raise self.error("cli.bad_choice", param, value=value, choices=self.choices)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        return [CompletionItem(word) for word in one_of(self.choices)(ctx, param, incomplete)]


class Language(OneOf):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(re.split(r"[-_.]", value)[0], param, ctx)


class NonBlank(_Value):
    """Text that is not blank: `--store "$UNSET"` must not quietly mean some other store."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if str(value).strip():
            return str(value)
        raise self.error("cli.needs_value", param)


file_flag = flag(
    "-f",
    "--file",
    about=Message("cli_help.file"),
    metavar="FILE",
    type=NonBlank(),
    shell_complete=files,
)
store_flag = flag(
    "--store",
    about=Message("cli_help.store"),
    metavar="PATH|URL",
    type=NonBlank(),
    shell_complete=files,
)
language_flag = flag(
    "--lang",
    about=Message("cli_help.lang"),
    metavar="|".join(LANGUAGES),
    type=Language(LANGUAGES),
    expose_value=False,
)
json_flag = flag("--json", about=Message("cli_help.json"), is_flag=True)
job_argument = click.argument("name", shell_complete=job_names)


def common_flags(function: F) -> F:
    """Gives the command `file`, `store` and `json`."""
    return file_flag(store_flag(language_flag(json_flag(function))))


def require_one_format(**wanted: bool) -> None:
    given = [f"--{name}" for name, is_given in wanted.items() if is_given]
    if len(given) > 1:
        raise UsageError(Message("picture.one_format", first=given[0], second=given[1]))
