"""A file's text, whichever encoding and line ending its editor chose."""

import codecs
import os
from typing import BinaryIO

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

LARGEST_MIB = 32
LARGEST_FILE = LARGEST_MIB * 1024 * 1024

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32LE",
    codecs.BOM_UTF32_BE: "UTF-32BE",
    codecs.BOM_UTF16_LE: "UTF-16LE",
    codecs.BOM_UTF16_BE: "UTF-16BE",
}
# Without a mark, the zero bytes round a first character in ASCII give the encoding away.
_ZEROS = {
    (False, True, True, True): "UTF-32LE",
    (True, True, True, False): "UTF-32BE",
    (False, True): "UTF-16LE",
    (True, False): "UTF-16BE",
}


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
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise ScheduleError(Message("file.too_large", file=name, limit=LARGEST_MIB))
    return data


def decode(data: bytes, name: str) -> str:
    """The text, with LF line endings and no byte-order mark. `name` is for messages."""
    encoding = _encoding(data)
    try:
        text = _tidy(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = _tidy(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        cause = Message("file.encoding", encoding=encoding, byte=f"0x{data[error.start]:02X}")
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
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in os.fspath(path))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    zeros = tuple(byte == 0 for byte in data[:4])
    return _ZEROS.get(zeros) or _ZEROS.get(zeros[:2], "UTF-8")


def _tidy(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
