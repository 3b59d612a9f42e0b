"""Commands that outlive a killed scheduler, and ending them before their job runs again.

Each running command has a marker file, named after its slot and its session, in a private
temporary folder. A scheduler that is killed leaves the marker behind for the next one to find.
"""

import functools
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from whenabouts.actions.command.groups import end_session, members
from whenabouts.actions.context import Attempt

# A folder in memory is quicker, and losing it at a reboot is harmless: the commands end too.
_TEMPORARY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else "/tmp"
# Commands that start together share one listing of the markers. A marker that the listing misses
# belongs to a scheduler that was alive just now, so its command is not an orphan yet.
_LISTING_CACHE_SECONDS = 0.05


class _Marker(NamedTuple):
    path: str
    series: str
    key: str
    slot: int
    session: int


def _folder() -> str:
    return f"{os.environ.get('TMPDIR') or _TEMPORARY}/whenabouts-{os.geteuid()}"


def _make_private(folder: str) -> bool:
    """False unless the folder, made if it is missing, is one that only this user can write to."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return False
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    return is_ours and not status.st_mode & 0o022


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:32]


def create_marker(attempt: Attempt, session: int) -> str | None:
    """The marker's path. A command runs even where no marker can be created."""
    if not _make_private(folder := _folder()):
        return None
    path = f"{folder}/{_digest(attempt.series)}.{_digest(attempt.key)}.{attempt.slot}.{session}"
    try:
        os.symlink(os.devnull, path)  # One system call, where a file takes two.
    except OSError:
        return None
    return path


def remove_marker(path: str | None) -> None:
    if path is not None:
        with suppress(OSError):
            os.unlink(path)


def end_orphans(attempt: Attempt, kill_delay: float) -> None:
    """End what is left of this slot's earlier tries, and of slots that it must not overlap."""
    key = _digest(attempt.key)
    series = _digest(attempt.series) if attempt.series else None
    if attempt.rerun:
        markers = list(_list_markers(_folder()))
    else:
        markers = _cached_markers(_folder(), time.monotonic() // _LISTING_CACHE_SECONDS)
    for marker in markers:
        # Never a later slot: a process that stalled must not end its successor's command.
        conflicts = marker.key == key or (marker.series == series and marker.slot < attempt.slot)
        # If the marker has gone since the listing, its command ended, and its children may stay.
        if conflicts and os.path.lexists(marker.path):
            # The system may since have given the session's id to an unrelated process.
            if any(_has_run_key(pid, marker.key) for pid in members(marker.session)):
                end_session(marker.session, kill_delay)
            remove_marker(marker.path)


def remove_stale_markers() -> None:
    """Remove the markers of orphans that have ended, since their jobs may never run here again."""
    for marker in _list_markers(_folder()):
        if not members(marker.session):
            remove_marker(marker.path)


def reap_adopted() -> None:
    """For a program that is PID 1: reap the children that commands left, once they have ended.

    A child that the program started is in its session or leads its own, and is left to be waited
    for by whoever started it.
    """
    with suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if os.getsid(pid) not in (pid, os.getsid(0)):
                    os.waitpid(pid, os.WNOHANG)


@functools.lru_cache(maxsize=1)
def _cached_markers(folder: str, period: float) -> list[_Marker]:
    """Listed once for each `period`, which serves only as the cache's key."""
    return list(_list_markers(folder))


def _list_markers(folder: str) -> Iterator[_Marker]:
    names = []
    with suppress(OSError):
        names = os.listdir(folder) if _make_private(folder) else []
    for name in names:
        with suppress(ValueError):
            series, key, slot, session = name.split(".")
            yield _Marker(f"{folder}/{name}", series, key, int(slot), int(session))


def _has_run_key(pid: int, digest: str) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            variables = file.read().split(b"\0")
    except OSError:
        return False
    for variable in variables:
        name, _, value = os.fsdecode(variable).partition("=")
        if name == "WHENABOUTS_KEY" and _digest(value) == digest:
            return True
    return False
