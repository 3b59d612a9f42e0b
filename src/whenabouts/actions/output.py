"""Turning what an action printed or raised into bounded text that any store accepts."""

import io
import os
import sys
import traceback
from contextlib import suppress

from whenabouts.actions.context import SUCCEEDED, ActionResult
from whenabouts.errors import Skip
from whenabouts.messages import Message
from whenabouts.rules.output import KeptOutput
from whenabouts.rules.statuses import Outcome

MESSAGE_LIMIT = 500

_ACTIONS_FOLDER = os.path.dirname(__file__) + os.sep


def flush_prints_by_line() -> None:
    """On a pipe or a file, Python would hold a function's prints back until its buffer fills."""
    stream = sys.stdout
    if isinstance(stream, io.TextIOWrapper) and not stream.line_buffering:
        with suppress(OSError, ValueError):  # A closed stream must not fail a job that is silent.
            stream.reconfigure(line_buffering=True)


def storable(text: str) -> str:
    """PostgreSQL takes neither NUL nor lone surrogates."""
    text = text.replace("\0", "\ufffd")
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def as_output(text: str) -> str | None:
    """The part of the text that is kept, or None if it is empty."""
    kept = KeptOutput()
    kept.add(storable(text))
    return kept.text() or None


def as_field(text: str) -> str:
    """One short line for a message."""
    line = " ".join(storable(text[:MESSAGE_LIMIT]).split())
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
