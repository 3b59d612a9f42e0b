"""Commands that outlive a killed scheduler, and ending them before their job runs again.

Each running command has an empty file, named after its slot and its process group, in a private
temporary folder. A scheduler that is killed leaves the file behind for the next one to find.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from whenabouts.actions.context import Attempt
from whenabouts.actions.groups import end_group, members

_KEY_VARIABLE = b"WHENABOUTS_KEY="


class _Note(NamedTuple):
    path: str
    series: str
    key: str
    slot: int
    group: int


def _folder() -> str | None:
    """None when there is no folder that only this user can write to."""
    user = os.geteuid()
    folder = f"{os.environ.get('TMPDIR') or '/tmp'}/whenabouts-{user}"
    try:
        try:
            status = os.lstat(folder)
        except FileNotFoundError:
            os.makedirs(folder, 0o700, exist_ok=True)
            status = os.lstat(folder)
    except OSError:
        return None
    private = stat.S_ISDIR(status.st_mode) and status.st_uid == user and not status.st_mode & 0o022
    return folder if private else None


def _digest(text: str | None) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:32]


def leave_note(attempt: Attempt, group: int) -> str | None:
    """The note's path. A command runs even where no note can be left."""
    if (folder := _folder()) is None:
        return None
    path = f"{folder}/{_digest(attempt.series)}.{_digest(attempt.key)}.{attempt.slot}.{group}"
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        return None
    return path


def remove_note(path: str | None) -> None:
    if path is not None:
        with suppress(OSError):
            os.unlink(path)


def end_orphans(attempt: Attempt, kill_delay: float) -> None:
    """End what is left of this slot's earlier tries, and of slots that it must not overlap."""
    key, series = _digest(attempt.key), attempt.series and _digest(attempt.series)
    for note in _notes():
        # Never a later slot: a process that stalled must not end its successor's command.
        if note.key == key or (note.series == series and note.slot < attempt.slot):
            # The number may have gone to an unrelated process since the note was left.
            if any(_carries_key(pid, note.key) for pid in members(note.group)):
                end_group(note.group, kill_delay)
            remove_note(note.path)


def remove_stale_notes() -> None:
    """Those of commands that have ended by themselves, whose jobs may never run here again."""
    for note in _notes():
        if not members(note.group):
            remove_note(note.path)


def _notes() -> Iterator[_Note]:
    folder, names = _folder(), []
    with suppress(OSError):
        names = os.listdir(folder) if folder else []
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
