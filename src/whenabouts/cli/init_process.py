"""Acting as a container's init process, which inherits every orphan and must reap it."""

import os
import signal

_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}


def fork_if_init() -> None:
    """As PID 1, return in a child, and stay behind to reap orphans and pass on signals.

    In a single process, waiting for any child would steal exit statuses from jobs' subprocesses.
    Call this before any thread is started or any store is opened.
    """
    if os.getpid() != 1:
        return
    awaited = {*_FORWARDED, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    child = os.fork()
    if child == 0:
        os.setsid()  # Otherwise Ctrl-C would arrive twice, and force the stop.
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    while True:
        if (number := signal.sigwait(awaited)) != signal.SIGCHLD:
            os.kill(child, number)
        elif (status := _reap(child)) is not None:
            os._exit(status if status >= 0 else 128 - status)


def _reap(child: int) -> int | None:
    """Reap what has ended. If `child` has: its exit status, or minus the signal."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            return os.waitstatus_to_exitcode(status)
        if pid == 0:
            return None
