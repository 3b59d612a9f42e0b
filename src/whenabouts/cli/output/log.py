"""The running scheduler's log: a line of text or JSON on standard error for each event."""

import json
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import Any

import click

from whenabouts.cli.dispatch import describe_failure
from whenabouts.cli.output import terminal
from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message, current_language
from whenabouts.progress import REPORTER
from whenabouts.records import as_json
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.scheduler.facade import entry_record

MAX_LINES_WAITING = 100_000
EXIT_TIMEOUT = 5.0
_logger = logging.getLogger("whenabouts")


class LineHandler(logging.Handler):
    def __init__(self, language: str) -> None:
        super().__init__()
        # Events come from other threads, which do not see the command's language.
        self.language = language
        # A reader that stalls, such as a paused pager, must not stall the jobs.
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="whenabouts-log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._lines.qsize() < MAX_LINES_WAITING:
                self._lines.put(self.format(record))
        except Exception:
            self.handleError(record)

    def finish(self) -> None:
        self._lines.put(None)
        self._writer.join(EXIT_TIMEOUT)

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            with suppress(OSError):
                terminal.write([line], error=True)

    def format(self, record: logging.LogRecord) -> str:
        event = record.msg
        text = event.render(self.language) if isinstance(event, Message) else record.getMessage()
        if record.exc_info and (error := record.exc_info[1]) and str(error) not in text:
            text += f" ({type(error).__name__}: {error})"
        moment = datetime.fromtimestamp(record.created).astimezone()
        parts = [terminal.styled(f"{moment:%Y-%m-%d %H:%M:%S %Z}", "dim", error=True)]
        if record.levelno >= logging.WARNING:
            is_error = record.levelno >= logging.ERROR
            label = Message("cli.error" if is_error else "cli.warning").render(self.language)
            parts.append(terminal.styled(f"{label}:", "red" if is_error else "yellow", error=True))
        return " ".join([*parts, terminal.escape(text)])


class JsonHandler(LineHandler):
    def format(self, record: logging.LogRecord) -> str:
        event = record.msg
        line: dict[str, Any] = {
            "time": f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "level": record.levelname.lower(),
        }
        if isinstance(event, Message):
            line |= {"event": event.key, "message": event.render(self.language)}
            if isinstance(job := event.fields.get("job"), str):
                line["job"] = job
        else:
            line |= {"event": "other", "message": record.getMessage(), "logger": record.name}
        if isinstance(entry := getattr(record, "entry", None), HistoryEntry):
            fields = as_json(entry_record(entry, self.language))
            del fields["output"]
            fields["detail"] = fields.pop("message")
            line |= fields
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = f"{type(error).__name__}: {error}"
        return json.dumps(line)


@contextmanager
def logging_to_stderr(format: str = "text") -> Iterator[None]:
    handler_class = JsonHandler if format == "json" else LineHandler
    handler = handler_class(current_language())
    level, propagate, handlers = _logger.level, _logger.propagate, _logger.handlers
    _logger.handlers = [handler]
    _logger.setLevel(logging.INFO)
    # A job's module may set up the root logger, which would print every line a second time.
    _logger.propagate = False
    try:
        with _capturing_stderr(handler) if format == "json" else nullcontext():
            yield
    finally:
        _logger.handlers = handlers
        handler.finish()
        _logger.setLevel(level)
        _logger.propagate = propagate


@contextmanager
def _capturing_stderr(handler: logging.Handler) -> Iterator[None]:
    """Log what would otherwise be printed: other loggers' records, warnings and a fatal error."""
    fallback = logging.Handler(logging.WARNING)
    fallback.emit = handler.emit  # type: ignore[method-assign]
    before = logging.lastResort, warnings.showwarning, threading.excepthook
    logging.lastResort = fallback
    warnings.showwarning = _log_warning
    threading.excepthook = _log_thread_error
    progress = REPORTER.set(None)
    try:
        yield
    except (WhenaboutsError, OSError) as error:
        problem, status = describe_failure(error)
        _logger.error(Message("log.fatal", problem=problem))
        raise click.exceptions.Exit(status) from None
    finally:
        REPORTER.reset(progress)
        logging.lastResort, warnings.showwarning, threading.excepthook = before


def _log_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    _logger.warning("%s: %s", category.__name__, message)


def _log_thread_error(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        name = failure.thread.name if failure.thread else "?"
        _logger.error(Message("log.thread_died", name=name), exc_info=failure.exc_value)
