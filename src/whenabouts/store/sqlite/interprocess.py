"""How the processes on one SQLite file exclude and wake each other.

Both go through a folder beside the file: writers lock it, and each running scheduler keeps a
named pipe in it.
"""

import errno
import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_FIRST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.002
_NEXT_WRITER_TIMEOUT = 0.05
_held: set[int] = set()


def _open_folder(path: str) -> int:
    try:
        return os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        return os.open(path, os.O_RDONLY)


class WriteLock:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    @contextmanager
    def hold(self, timeout: float) -> Iterator[None]:
        """Raises `TimeoutError` when another writer outlasts `timeout` seconds.

        SQLite's own lock is released before its checkpoint, and older versions can corrupt the
        log when another connection writes just then. This one covers the checkpoint too.
        """
        with _closing(_open_folder(self._folder)) as folder:
            # The next writer holds this file, so one that has just committed cannot cut in again.
            with _closing(
                os.open("next", os.O_RDONLY | os.O_CREAT, 0o666, dir_fd=folder)
            ) as next_up:
                give_up_at = time.monotonic() + timeout
                # The next writer may have been stopped while it waited, so we wait only briefly.
                with suppress(TimeoutError):
                    _lock(next_up, min(timeout, _NEXT_WRITER_TIMEOUT))
                _lock(folder, give_up_at - time.monotonic())
            yield


@contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    _held.add(descriptor)
    try:
        yield descriptor
    finally:
        _held.discard(descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


class WakePipes:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def wake_all(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._folder):
                if name.endswith(".pipe"):
                    _wake(f"{self._folder}/{name}")

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        path = f"{self._folder}/{os.getpid()}-{os.urandom(4).hex()}"
        try:
            os.close(_open_folder(self._folder))
            os.mkfifo(path, 0o600)
            pipe = os.open(path, os.O_RDWR)
            # Named last: a pipe that has no reader is taken for a dead process's, and removed.
            os.rename(path, f"{path}.pipe")
        except OSError:
            return lambda: None  # No pipes on this file system; polling finds the work.
        stopped = threading.Event()

        def relay() -> None:
            while os.read(pipe, 4096) and not stopped.is_set():
                on_wake()

        def stop() -> None:
            with suppress(OSError):
                os.unlink(f"{path}.pipe")
            stopped.set()
            os.write(pipe, b".")
            thread.join()
            os.close(pipe)

        thread = threading.Thread(target=relay, name="whenabouts-listener", daemon=True)
        thread.start()
        return stop


def _lock(folder: int, timeout: float) -> None:
    # A blocking lock has no time limit, and a stopped holder would leave us silent for ever.
    pause, give_up_at = _FIRST_PAUSE, time.monotonic() + timeout
    while True:
        try:
            return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > give_up_at:
                raise TimeoutError from None
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


def _wake(path: str) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, b".")
        finally:
            os.close(pipe)
    except OSError as error:
        if error.errno == errno.ENXIO:
            with suppress(OSError):
                os.unlink(path)


def _release_in_child() -> None:
    """A forked child would otherwise keep the lock if its parent were killed."""
    while _held:
        os.close(_held.pop())


os.register_at_fork(after_in_child=_release_in_child)
