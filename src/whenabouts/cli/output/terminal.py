"""Printing. Control characters in a user's text are escaped, so a terminal cannot obey them."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from whenabouts.escaping import escape as escape
from whenabouts.messages import Message
from whenabouts.progress import counted

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_printed_warnings: list[str] = []


def escape_output(text: str) -> str:
    """A program's output: lines and tabs are kept, and its colours dropped."""
    lines = re.split(r"\r\n|\r|\n", _COLOUR_CODE.sub("", text))
    return "\n".join("\t".join(map(escape, line.split("\t"))) for line in lines)


def escape_lines(text: str) -> list[str]:
    return escape_output(text).rstrip("\n").split("\n")


def width(*, error: bool = False) -> int | None:
    """The terminal's columns; None when the stream is not a terminal."""
    stream = sys.stderr if error else sys.stdout
    try:
        return os.get_terminal_size(stream.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return None


def has_colour(*, error: bool = False) -> bool:
    wanted = not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    return wanted and width(error=error) is not None


def apply_style(text: str, style: str | None) -> str:
    """`style` is `bold`, `dim` or a colour."""
    if not style or not text:
        return text
    if style == "bold":
        return click.style(text, bold=True)
    if style == "dim":
        return click.style(text, dim=True)
    return click.style(text, fg=style)


def styled(text: str, style: str | None, *, error: bool = False) -> str:
    return apply_style(text, style) if has_colour(error=error) else text


def write(lines: Iterable[str], *, error: bool = False, end: str = "\n") -> bool:
    """Print lines that are already safe. A closed pipe gives False, and is no error."""
    stream = sys.stderr if error else sys.stdout
    if stream is None:
        return False
    try:
        stream.writelines(line + end for line in lines)
        stream.flush()
    except OSError as failure:
        # Otherwise the interpreter would flush again at exit, and print a traceback.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not error and not isinstance(failure, BrokenPipeError):
            raise
        return False
    return True


def print_line(text: Message | str, style: str | None = None) -> None:
    write([styled(escape(_rendered(text)), style)])


def warn(*texts: Message | str) -> None:
    """Print each warning, unless it is part of one printed shortly before."""
    for text in map(_rendered, texts):
        if not any(text in earlier for earlier in _printed_warnings[-100:]):
            _printed_warnings.append(text)
            _print_labelled(Message("cli.warning"), "yellow", text)


@contextmanager
def printing_logged_warnings() -> Iterator[None]:
    """What the library logs during a command is printed at its end, unless it is a repeat."""
    records: list[logging.LogRecord] = []
    collector, logger = logging.Handler(logging.WARNING), logging.getLogger("whenabouts")
    collector.emit = records.append  # type: ignore[method-assign, assignment]
    logger.addHandler(collector)
    try:
        yield
    finally:
        logger.removeHandler(collector)
        for record in records:
            warn(record.msg if isinstance(record.msg, Message) else record.getMessage())
        _printed_warnings.clear()


def print_error(*texts: Message | str) -> None:
    for text in texts:
        _print_labelled(Message("cli.error"), "red", text)


def write_json(value: Any) -> None:
    """A record as one object, or a list as one array with an item to a line."""
    import json

    from whenabouts.records import as_json

    if not isinstance(value, list) or not value:
        write([json.dumps(as_json(value), indent=2)])
        return
    write_json_array(counted(value, Message("progress.formatting")))


def write_json_array(items: Iterable[Any]) -> None:
    """Each item is printed as it is taken."""
    import json

    from whenabouts.records import as_json

    def pieces() -> Iterator[str]:
        is_empty = True
        for item in items:
            yield ("[\n  " if is_empty else ",\n  ") + json.dumps(as_json(item))
            is_empty = False
        yield "[]\n" if is_empty else "\n]\n"

    write(pieces(), end="")


def write_file(lines: Iterable[str]) -> None:
    """UTF-8 with CRLF, whatever the locale and the platform would choose."""
    reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    write(f"{line}\r" for line in lines)


def reconfigure(**settings: Any) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(**settings)


def _print_labelled(label: Message, style: str, text: Message | str) -> None:
    first, *rest = map(escape, _rendered(text).split("\n"))
    heading = styled(f"{label.render()}:", style, error=True)
    write([f"{heading} {first}", *(f"  {line}" for line in rest)], error=True)


def _rendered(text: Message | str) -> str:
    return text if isinstance(text, str) else text.render()
