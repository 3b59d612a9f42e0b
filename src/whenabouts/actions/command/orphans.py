"""Commands that outlive a killed scheduler, and ending them before their job runs again.

Each running command has a note, named after its slot and its process group, in a private
temporary folder. A scheduler that is killed leaves the note behind for the next one to find.
"""

import functools
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from whenabouts.actions.command.groups import end_group, members
from whenabouts.actions.context import Attempt

# Memory where there is any to be had: it is quicker, and no command outlives a reboot.
_TEMPORARY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else "/tmp"
_KEY_VARIABLE = b"WHENABOUTS_KEY="
# Seconds for which commands that start together share one listing of the notes. A newer note is
# from a scheduler that was alive just now, and whose lease on the job has therefore not run out.
_LISTING_LASTS = 0.05


class _Note(NamedTuple):
    path: str
    series: str
    key: str
    slot: int
    group: int


def _folder() -> str:
    return f"{os.environ.get('TMPDIR') or _TEMPORARY}/whenabouts-{os.geteuid()}"


def _make_private(folder: str) -> bool:
    """False unless the folder, made if it is missing, is one that only this user can write to."""
    try:
        try:
            status = os.lstat(folder)
        except FileNotFoundError:
            os.makedirs(folder, 0o700, exist_ok=True)
            status = os.lstat(folder)
    except OSError:
        return False
    mine = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    return mine and not status.st_mode & 0o022


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:32]


def create_marker(attempt: Attempt, group: int) -> str | None:
    """The note's path. A command runs even where no note can be left."""
    if not _make_private(folder := _folder()):
        return None
    path = f"{folder}/{_digest(attempt.series)}.{_digest(attempt.key)}.{attempt.slot}.{group}"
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
    key, series = _digest(attempt.key), attempt.series and _digest(attempt.series)
    if attempt.rerun:
        notes = list(_notes(_folder()))
    else:
        notes = _shared_notes(_folder(), time.monotonic() // _LISTING_LASTS)
    for note in notes:
        # Never a later slot: a process that stalled must not end its successor's command.
        in_the_way = note.key == key or (note.series == series and note.slot < attempt.slot)
        # A note removed since the listing is of a command that ended, and its children may stay.
        if in_the_way and os.path.lexists(note.path):
            # The number may have gone to an unrelated process since the note was left.
            if any(_carries_key(pid, note.key) for pid in members(note.group)):
                end_group(note.group, kill_delay)
            remove_marker(note.path)


def remove_stale_markers() -> None:
    """Those of commands that have ended by themselves, whose jobs may never run here again."""
    for note in _notes(_folder()):
        if not members(note.group):
            remove_marker(note.path)


@functools.lru_cache(maxsize=1)
def _shared_notes(folder: str, period: float) -> list[_Note]:
    """Listed once for each `period`, which serves only as the cache's key."""
    return list(_notes(folder))


def _notes(folder: str) -> Iterator[_Note]:
    names = []
    with suppress(OSError):
        names = os.listdir(folder) if _make_private(folder) else []
    for name in names:
        with suppress(ValueError):
            series, key, slot, group = name.split(".")
            yield _Note(f"{folder}/{name}", series, key, int(slot), int(group))


def _carries_key(pid: int, digest: str) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            variables = file.read().split(b"\0")
    except OSError:
        return False
    keys = [
        each.removeprefix(_KEY_VARIABLE) for each in variables if each.startswith(_KEY_VARIABLE)
    ]
    return any(_digest(os.fsdecode(key)) == digest for key in keys)
