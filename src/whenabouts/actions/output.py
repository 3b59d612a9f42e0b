"""Turning what an action printed or raised into bounded text that any store accepts."""

import io
import os
import sys
import traceback
from contextlib import suppress

from whenabouts.actions.context import SUCCEEDED, ActionResult
from whenabouts.errors import Skip
from whenabouts.messages import Message
from whenabouts.rules.statuses import Outcome

OUTPUT_LIMIT = 64 * 1024
MESSAGE_LIMIT = 500

_ACTIONS_FOLDER = os.path.dirname(__file__) + os.sep
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class OutputTail:
    """The last bytes of a stream."""

    def __init__(self, limit: int = OUTPUT_LIMIT) -> None:
        self._limit = limit
        self._data = bytearray()

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        del self._data[: -self._limit]

    def text(self) -> str:
        data = bytes(self._data)
        if len(data) == self._limit:  # Drop what is left of a character that the limit cut.
            data = data[:3].lstrip(_CONTINUATION_BYTES) + data[3:]
        return data.decode("utf-8", "replace")


def flush_prints_by_line() -> None:
    """On a pipe or a file, Python would hold a function's prints back until its buffer fills."""
    stream = sys.stdout
    if isinstance(stream, io.TextIOWrapper) and not stream.line_buffering:
        with suppress(OSError, ValueError):  # A closed stream must not fail a job that is silent.
            stream.reconfigure(line_buffering=True)


def _storable(text: str) -> bytes:
    """PostgreSQL takes neither NUL nor lone surrogates."""
    return text.replace("\0", "\ufffd").encode("utf-8", "backslashreplace")


def as_output(text: str) -> str | None:
    """The last `OUTPUT_LIMIT` bytes of the text, or None if it is empty."""
    return _storable(text[-OUTPUT_LIMIT:])[-OUTPUT_LIMIT:].decode("utf-8", "ignore") or None


def as_field(text: str) -> str:
    """One short line for a message."""
    line = " ".join(_storable(text[:MESSAGE_LIMIT]).decode().split())
    if max(len(text), len(line)) > MESSAGE_LIMIT:
        return line[: MESSAGE_LIMIT - 1] + "…"
    return line


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return ""


def error_text(error: BaseException) -> str:
    name, text = type(error).__name__, _text_of(error)
    return f"{name}: {text}" if text else name


def result_of(error: BaseException) -> ActionResult:
    """The result of a function that raised."""
    if isinstance(error, SystemExit) and _means_success(error.code):
        return SUCCEEDED
    if isinstance(error, Skip):
        why = as_field(_text_of(error))
        message = Message("action.skipped", why=why) if why else Message("action.skipped_silently")
        return ActionResult(Outcome.SKIPPED, message)
    message = Message("action.raised", error=as_field(error_text(error)))
    return ActionResult(Outcome.FAILED, message, as_output(_traceback_text(error)))


def _means_success(code: object) -> bool:
    return code is None or (isinstance(code, int) and code == 0)


def _traceback_text(error: BaseException) -> str:
    """Starts at the job's function, leaving out the frames that called it."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_code.co_filename.startswith(_ACTIONS_FOLDER):
        frames = frames.tb_next
    try:
        return "".join(traceback.format_exception(type(error), error, frames))
    except BaseException:  # Formatting runs the exception's own code.
        return error_text(error)
