"""Writing a thread's log records on another thread, so that a slow handler cannot stall it."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whenabouts.calendars.loading import NotLoaded, when_not_loaded
from whenabouts.log import logger
from whenabouts.messages import Message

_MAX_WAITING = 100_000
_FLUSH_TIMEOUT = 2.0
_Compose = Callable[[], Message]


class _LogThread:
    def __init__(self) -> None:
        self._waiting: deque[tuple[logging.LogRecord, _Compose | None]] = deque()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._dropped = 0

    def add(self, record: logging.LogRecord, compose: _Compose | None) -> None:
        with self._lock:
            if len(self._waiting) >= _MAX_WAITING:
                self._dropped += 1
                return
            self._waiting.append((record, compose))
            if self._thread is None:
                thread = threading.Thread(target=self._drain, name="whenabouts-log", daemon=True)
                try:
                    thread.start()
                except RuntimeError:
                    return  # No thread is to be had. The next record tries again.
                self._thread = thread

    def flush(self, has_time: Callable[[], bool]) -> None:
        """Wait briefly, or while `has_time` and the backlog shrinks."""
        while thread := self._thread:
            backlog = len(self._waiting)
            thread.join(_FLUSH_TIMEOUT)
            if thread.is_alive() and not (has_time() and len(self._waiting) < backlog):
                return

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                record, compose = self._waiting.popleft()
                dropped = 0
                if not self._waiting:
                    dropped, self._dropped = self._dropped, 0
            try:
                with when_not_loaded(NotLoaded.RAISE):
                    _write(record, compose)
                if dropped:
                    logger.error(Message("log.lines_dropped", count=dropped))
            except Exception:
                logging.Handler().handleError(record)  # Prints the traceback to standard error.


class _Current(threading.local):
    log_thread: _LogThread | None = None


_current = _Current()


@contextmanager
def logging_in_background(has_time: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """What this thread logs is written elsewhere, in order, and flushed at the end."""
    log_thread = _current.log_thread = _LogThread()
    try:
        yield
    finally:
        _current.log_thread = None
        log_thread.flush(has_time)


def log_composed(level: int, compose: _Compose, extra: dict[str, object]) -> None:
    """Log a message that is slow to work out. `compose` is called where the line is written."""
    if logger.isEnabledFor(level):
        record = logger.makeRecord(logger.name, level, __file__, 0, "", (), None, extra=extra)
        if _current.log_thread:
            _current.log_thread.add(record, compose)
        else:
            _write(record, compose)


def _write(record: logging.LogRecord, compose: _Compose | None) -> None:
    if compose:
        record.msg = compose()
    logger.handle(record)


def _is_written_here(record: logging.LogRecord) -> bool:
    if _current.log_thread:
        _current.log_thread.add(record, None)
    return _current.log_thread is None


# First, so that the work of other filters is done on the log thread too.
logger.filters.insert(0, _is_written_here)
