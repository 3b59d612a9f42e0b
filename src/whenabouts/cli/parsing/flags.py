"""The flags that many commands share, and the kinds of value that flags take."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from whenabouts.cli.locate import open_scheduler
from whenabouts.cli.parsing.base import UsageError, combined, flag
from whenabouts.cli.parsing.suggestions import files, job_names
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


class OneOf(click.Choice, _Value):  # type: ignore[type-arg]
    def __init__(self, choices: Iterable[str]) -> None:
        super().__init__([str(choice) for choice in choices])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if (word := str(value).strip().lower()) in self.choices:
            return word
        raise self.error("cli.bad_choice", param, value=value, choices=list(self.choices))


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
common_flags = combined(file_flag, store_flag, language_flag, json_flag)


def with_scheduler(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the common flags, and passes first the scheduler that `-f` and `--store` point to."""

    @common_flags
    @wraps(function)
    def call(file: str | None, store: str | None, **values: Any) -> None:
        with open_scheduler(file, store) as scheduler:
            function(scheduler, **values)

    return call


def require_one_format(**wanted: bool) -> None:
    given = [f"--{name}" for name, is_given in wanted.items() if is_given]
    if len(given) > 1:
        raise UsageError(Message("picture.one_format", first=given[0], second=given[1]))
