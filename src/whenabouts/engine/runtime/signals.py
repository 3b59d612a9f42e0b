"""Turning INT, TERM and HUP into a clean stop."""

import _thread
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Undo = Callable[[], None]

_installed: list[Undo] = []
_masks: dict[int, set[int | signal.Signals]] = {}


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup it is ignored.
        numbers.append(signal.SIGHUP)
    restore = _install(numbers, stop)
    try:
        yield
    finally:
        restore()


def stop_before_term(stop: Callable[[], None]) -> Undo:
    """Where TERM would kill the process outright, have it do so after `stop`."""

    def stop_and_die() -> None:
        try:
            stop()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    def on_term() -> None:
        restore()
        # The interrupted code may hold a lock that `stop`, or `threading`, needs.
        _thread.start_new_thread(stop_and_die, ())

    is_fatal = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    restore = _install([signal.SIGTERM] if is_fatal else [], on_term)
    return restore


def _install(numbers: Sequence[int], act: Callable[[], None]) -> Undo:
    """Only the main thread can handle signals; elsewhere they stay the host's."""

    def handler(*_: object) -> None:
        act()

    def restore() -> None:
        if _is_main_thread() and restore in _installed:
            _installed.remove(restore)
            for number in numbers:
                if signal.getsignal(number) is handler:
                    signal.signal(number, before[number] or signal.SIG_DFL)

    before = {number: signal.getsignal(number) for number in numbers}
    if numbers and _is_main_thread():
        _installed.append(restore)
        for number in numbers:
            signal.signal(number, handler)
    return restore


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _before_fork() -> None:
    """A child would inherit our handlers, and lose a signal that came before it removed them."""
    # Even with none in force yet: the main thread may install them before the fork happens.
    held = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    _masks[threading.get_ident()] = signal.pthread_sigmask(signal.SIG_BLOCK, held)


def _after_fork() -> None:
    if (mask := _masks.pop(threading.get_ident(), None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _in_child() -> None:
    for restore in _installed[::-1]:
        restore()
    _after_fork()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
