"""`capture_logs`: making what a function writes through `logging` its output."""

import logging
from contextlib import suppress
from contextvars import ContextVar

from whenabouts.actions.live import LiveOutput

_output: ContextVar[LiveOutput | None] = ContextVar("captured_logs", default=None)
_formatter = logging.Formatter("%(levelname)s %(name)s: %(message)s")
_call_handlers = logging.Logger.callHandlers
_is_installed = False


def capture_logs(output: LiveOutput | None) -> None:
    """Send this context's log records to `output` as well, or with None, no longer."""
    global _call_handlers, _is_installed
    _output.set(output)
    if output and not _is_installed:
        _is_installed = True
        # A handler on the root logger would turn off `basicConfig` and the printing of unhandled
        # warnings, and would miss the loggers that do not propagate.
        _call_handlers = logging.Logger.callHandlers
        logging.Logger.callHandlers = _capture_and_handle  # type: ignore[method-assign, assignment]


def _capture_and_handle(logger: logging.Logger, record: logging.LogRecord) -> None:
    # The scheduler's own lines are left out, since they may be copies of this output.
    if (output := _output.get()) and logger.name != "whenabouts":
        with suppress(Exception):  # `logging` reports a bad format itself, and does not raise.
            output.add(_formatter.format(record) + "\n")
    _call_handlers(logger, record)
