"""Turning INT, TERM and HUP into a clean stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Only the main thread can take signals; elsewhere they stay the host's."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup it is ignored.
        numbers.append(signal.SIGHUP)
    pid, before = os.getpid(), {number: signal.getsignal(number) for number in numbers}

    def give_back() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def on_signal(number: int, _: object) -> None:
        if os.getpid() == pid:
            stop()
        else:  # A forked child inherits this handler, and must not become deaf to TERM.
            give_back()
            signal.raise_signal(number)

    for number in numbers:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        give_back()


def exit_on_term() -> Callable[[], None]:
    """Where TERM would kill outright, have it unwind the main thread. Returns the undoing."""
    is_main, pid = threading.current_thread() is threading.main_thread(), os.getpid()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return lambda: None

    def restore() -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) is on_term:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def on_term(number: int, _: object) -> None:
        restore()
        if os.getpid() != pid:
            signal.raise_signal(number)
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, on_term)
    return restore
