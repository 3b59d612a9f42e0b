"""Commands that outlive a killed scheduler, and ending them before their rerun.

Each running command has an empty file, named after its slot and its process group, in a private
temporary folder. A scheduler that is killed leaves the file behind for the next one to find.
"""

import hashlib
import os
import stat
from contextlib import suppress

from whenabouts.actions.context import Attempt
from whenabouts.actions.groups import end_group, members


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


def _prefix(attempt: Attempt) -> str:
    return hashlib.sha256(ascii((attempt.job, attempt.key)).encode()).hexdigest()[:32] + "."


def leave_note(attempt: Attempt, group: int) -> str | None:
    """The note's path. A command runs even where no note can be left."""
    if (folder := _folder()) is None:
        return None
    path = f"{folder}/{_prefix(attempt)}{group}"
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
    if (folder := _folder()) is None:
        return
    prefix = _prefix(attempt)
    for name in os.listdir(folder):
        if name.startswith(prefix) and name[len(prefix) :].isdecimal():
            group = int(name[len(prefix) :])
            # The number may have gone to an unrelated process since the note was left.
            if any(_carries_key(pid, attempt.key) for pid in members(group)):
                end_group(group, kill_delay)
            remove_note(f"{folder}/{name}")


def _carries_key(pid: int, key: str) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            return os.fsencode(f"WHENABOUTS_KEY={key}") in file.read().split(b"\0")
    except OSError:
        return False
