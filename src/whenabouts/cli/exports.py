"""What the formats meant for other programs share."""

import io
import sys
from collections.abc import Iterable

from whenabouts.cli import terminal
from whenabouts.cli.parsing import UsageError
from whenabouts.messages import Message


def one_format(**wanted: bool) -> None:
    given = [f"--{name}" for name, is_given in wanted.items() if is_given]
    if len(given) > 1:
        raise UsageError(Message("picture.one_format", first=given[0], second=given[1]))


def write_file(lines: Iterable[str]) -> None:
    """UTF-8 with CRLF, whatever the locale and the platform would choose."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    terminal.write(f"{line}\r" for line in lines)
