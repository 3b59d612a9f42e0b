"""A file's text, whichever encoding and line ending its editor chose."""

import json
import os
from typing import BinaryIO

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

MAX_FILE_MIB = 32
MAX_FILE_BYTES = MAX_FILE_MIB * 1024 * 1024


def read_file_text(path: str | os.PathLike[str]) -> str:
    return decode(read_file(path), printable_path(path))


def read_file(path: str | os.PathLike[str]) -> bytes:
    name = printable_path(path)
    try:
        with open(path, "rb") as file:
            return read_within_limit(file, name)
    except ScheduleError:
        raise
    except FileNotFoundError:
        raise ScheduleError(Message("file.missing", file=name)) from None
    except IsADirectoryError:
        raise ScheduleError(Message("file.folder", file=name)) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise ScheduleError(Message("file.unreadable", file=name, cause=cause)) from None


def read_within_limit(file: BinaryIO, name: str) -> bytes:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ScheduleError(Message("file.too_large", file=name, limit=MAX_FILE_MIB))
    return data


def decode(data: bytes, name: str) -> str:
    """The normalised text. `name` stands for the file in an error."""
    try:
        text = normalise_text(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line = normalise_text(before).count("\n") + 1
        byte = f"0x{error.object[error.start]:02X}"
        cause = Message("file.encoding", encoding=error.encoding.upper(), byte=byte)
        raise ScheduleError(cause, located(name, line, cause)) from None
    if "\0" in text:
        cause = Message("file.binary")
        raise ScheduleError(cause, located(name, text.count("\n", 0, text.index("\0")) + 1, cause))
    return text


def located(name: str, line: int | None, problem: Message) -> Message:
    if line is None:
        return Message("file.in_file", file=name, problem=problem)
    return Message("file.at_line", file=name, line=line, problem=problem)


def printable_path(path: str | os.PathLike[str]) -> str:
    """With control characters escaped, so that a terminal does not act on them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in os.fspath(path))


def normalise_text(text: str) -> str:
    """With LF line endings and no byte-order mark."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
