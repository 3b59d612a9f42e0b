"""A command's session: signalling its process groups, and telling when the last of it has ended."""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress

# Seconds between checks, on systems that have no `exit_descriptor`.
_POLL_INTERVAL = 0.05
# KILL takes effect at once, except in a process that is stuck in the kernel.
_KILL_TIMEOUT = 1.0


def exit_descriptor(pid: int) -> int | None:
    """A descriptor that turns readable when the process ends, if the system offers one."""
    try:
        return os.pidfd_open(pid)
    except (AttributeError, OSError):
        return None


def members(session: int) -> list[int]:
    """The session's live processes. Without /proc, its id stands for those of its first group."""
    if os.path.exists("/proc/self/stat"):
        pids = map(int, filter(str.isdigit, os.listdir("/proc")))
        return [pid for pid in pids if _is_live_member(pid, session)]
    try:
        os.killpg(session, 0)
    except OSError:
        return []
    return [session]


def _is_live_member(pid: int, session: int) -> bool:
    try:
        if os.getsid(pid) != session:
            return False
        with open(f"/proc/{pid}/stat", "rb") as file:
            # In a container that reaps no orphans, a zombie stays in its session for ever.
            return file.read().rpartition(b")")[2].split()[0] != b"Z"
    except (OSError, IndexError):
        return False


def wait_readable(descriptor: int | None, seconds: float) -> None:
    poller = select.poll()
    if descriptor is not None:
        poller.register(descriptor, select.POLLIN)
    poller.poll(seconds * 1000)


def end_session(
    session: int, kill_delay: float, wait: Callable[[int | None, float], None] = wait_readable
) -> None:
    """TERM, then KILL for whatever is left after the delay. `wait` may return early."""
    # A stopped process acts on TERM only once it is continued.
    _signal(session, signal.SIGTERM, signal.SIGCONT)
    if not _wait_until_empty(session, kill_delay, wait):
        _signal(session, signal.SIGKILL)
        _wait_until_empty(session, _KILL_TIMEOUT, wait)


def _signal(session: int, *numbers: int) -> None:
    """Programs such as `timeout`, and shells with job control, start groups of their own."""
    groups = {session}
    for pid in members(session):
        with suppress(OSError):
            groups.add(os.getpgid(pid))
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            for number in numbers:
                os.killpg(group, number)


def _wait_until_empty(
    session: int, seconds: float, wait: Callable[[int | None, float], None]
) -> bool:
    deadline = time.monotonic() + seconds
    while alive := members(session):
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        descriptor = exit_descriptor(alive[0])
        try:
            wait(descriptor, left if descriptor is not None else min(left, _POLL_INTERVAL))
        finally:
            if descriptor is not None:
                os.close(descriptor)
    return True
