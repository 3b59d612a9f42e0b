"""The running scheduler's log: a line of text or JSON on standard error for each event."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from queue import SimpleQueue

from whenabouts.cli import terminal
from whenabouts.cli.jsonlog import json_line, only_through
from whenabouts.messages import Message, current_language

MAX_LINES_WAITING = 100_000
EXIT_TIMEOUT = 5.0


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
            grave = record.levelno >= logging.ERROR
            label = Message("cli.error" if grave else "cli.warning").render(self.language)
            parts.append(terminal.styled(f"{label}:", "red" if grave else "yellow", error=True))
        return " ".join([*parts, terminal.inert(text)])


class JsonHandler(LineHandler):
    def format(self, record: logging.LogRecord) -> str:
        return json_line(record, self.language)


@contextmanager
def logging_to_stderr(format: str = "text") -> Iterator[None]:
    logger = logging.getLogger("whenabouts")
    handler = (JsonHandler if format == "json" else LineHandler)(current_language())
    level, propagate, handlers = logger.level, logger.propagate, logger.handlers
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    # A job's module may set up the root logger, which would print every line a second time.
    logger.propagate = False
    try:
        with only_through(handler) if format == "json" else nullcontext():
            yield
    finally:
        logger.handlers = handlers
        handler.finish()
        logger.setLevel(level)
        logger.propagate = propagate
