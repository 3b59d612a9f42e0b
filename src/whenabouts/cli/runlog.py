"""The running scheduler's log: a timestamped line on standard error for each event."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from whenabouts.cli import terminal
from whenabouts.messages import Message, current_language


class LineHandler(logging.Handler):
    def __init__(self, language: str) -> None:
        super().__init__()
        # Events come from other threads, which do not see the command's language.
        self.language = language

    def emit(self, record: logging.LogRecord) -> None:
        try:
            terminal.write([self.format(record)], error=True)
        except Exception:
            self.handleError(record)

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


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("whenabouts")
    handler = LineHandler(current_language())
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    # A job's module may set up the root logger, which would print every line a second time.
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
