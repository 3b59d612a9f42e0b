"""The log for programs: one JSON object a line, and nothing else on standard error."""

import json
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import click

from whenabouts.cli.dispatch import BAD_INPUT, FAILURE
from whenabouts.errors import JobNotFound, ScheduleError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.progress import WATCHER

_logger = logging.getLogger("whenabouts")


def json_line(record: logging.LogRecord, language: str) -> str:
    from whenabouts.persistence.history import entry_record
    from whenabouts.records import as_json
    from whenabouts.rules.job.state import HistoryEntry

    event = record.msg
    line: dict[str, Any] = {
        "time": f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        "level": record.levelname.lower(),
    }
    if isinstance(event, Message):
        line |= {"event": event.key, "message": event.render(language)}
        if isinstance(job := event.fields.get("job"), str):
            line["job"] = job
    else:
        line |= {"event": "other", "message": record.getMessage(), "logger": record.name}
    if isinstance(entry := getattr(record, "entry", None), HistoryEntry):
        fields = as_json(entry_record(entry, language))
        del fields["output"]
        fields["detail"] = fields.pop("message")
        line |= fields
    if record.exc_info and (error := record.exc_info[1]):
        line["error"] = f"{type(error).__name__}: {error}"
    return json.dumps(line)


@contextmanager
def only_through(handler: logging.Handler) -> Iterator[None]:
    """Log what would otherwise be printed: stray records, warnings, and the error that ends us."""
    strays = logging.Handler(logging.WARNING)
    strays.emit = handler.emit  # type: ignore[method-assign]
    before = logging.lastResort, warnings.showwarning, threading.excepthook
    logging.lastResort, warnings.showwarning, threading.excepthook = strays, _warn, _thread_died
    progress = WATCHER.set(None)
    try:
        yield
    except WhenaboutsError as error:
        _logger.error(Message("log.fatal", problem=error.render()))
        status = BAD_INPUT if isinstance(error, ScheduleError | JobNotFound) else FAILURE
        raise click.exceptions.Exit(status) from None
    except OSError as error:
        _logger.error(Message("log.fatal", problem=Message("cli.system_error", error=str(error))))
        raise click.exceptions.Exit(FAILURE) from None
    finally:
        WATCHER.reset(progress)
        logging.lastResort, warnings.showwarning, threading.excepthook = before


def _warn(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    _logger.warning("%s: %s", category.__name__, message)


def _thread_died(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        name = failure.thread.name if failure.thread else "?"
        _logger.error(Message("log.thread_died", name=name), exc_info=failure.exc_value)
