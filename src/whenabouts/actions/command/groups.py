"""Process groups: signalling one, and telling when the last of it has ended."""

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


def members(group: int) -> list[int]:
    """The group's live processes; without /proc, the group's own id stands for them all."""
    try:
        os.killpg(group, 0)
    except OSError:
        return []
    if not os.path.exists("/proc/self/stat"):
        return [group]
    return [
        int(name) for name in os.listdir("/proc") if name.isdigit() and _is_live_member(name, group)
    ]


def _is_live_member(pid: str, group: int) -> bool:
    try:
        if os.getpgid(int(pid)) != group:
            return False
        with open(f"/proc/{pid}/stat", "rb") as file:
            # In a container that reaps no orphans, a zombie stays in its group for ever.
            return file.read().rpartition(b")")[2].split()[0] != b"Z"
    except (OSError, IndexError):
        return False


def wait_readable(descriptor: int | None, seconds: float) -> None:
    poller = select.poll()
    if descriptor is not None:
        poller.register(descriptor, select.POLLIN)
    poller.poll(seconds * 1000)


def end_group(
    group: int, kill_delay: float, wait: Callable[[int | None, float], None] = wait_readable
) -> None:
    """TERM, then KILL for whatever is left after the delay. `wait` may return early."""
    # A stopped process acts on TERM only once it is continued.
    _signal(group, signal.SIGTERM, signal.SIGCONT)
    if not _wait_until_empty(group, kill_delay, wait):
        _signal(group, signal.SIGKILL)
        _wait_until_empty(group, _KILL_TIMEOUT, wait)


def _signal(group: int, *numbers: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        for number in numbers:
            os.killpg(group, number)


def _wait_until_empty(
    group: int, seconds: float, wait: Callable[[int | None, float], None]
) -> bool:
    deadline = time.monotonic() + seconds
    while alive := members(group):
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
