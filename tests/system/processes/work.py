"""The jobs' functions. They talk to the test through files in the current folder."""

import fcntl
import os
import time
from contextlib import contextmanager, suppress

from whenabouts import Run

LINE = 128


def note(run: Run):
    """The side effect. Lines have one length, so the file's size counts them."""
    with open("effects", "a") as effects:
        effects.write(f"{run.job} {run.key} {os.getpid()}".ljust(LINE - 1) + "\n")


def hold(run: Run):
    """Go on until the test releases this process, even when cancelled."""
    note(run)
    while not os.path.exists(f"release-{os.getpid()}"):
        if run.cancelled:
            open(f"cancelled-{os.getpid()}", "w").close()
        time.sleep(0.01)


def paced(run: Run):
    """Keep to the size of `allowance`; whoever finds the `bait` stays until it is killed."""
    note(run)
    with suppress(FileNotFoundError):
        os.rename("bait", f"caught-{os.getpid()}")
        while True:
            time.sleep(1)
    while os.path.getsize("effects") > os.path.getsize("allowance"):
        time.sleep(0.01)


@contextmanager
def _lock(group):
    """The system frees a killed process's lock, so only a real overlap finds it held."""
    with open(f"lock-{group}", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
        yield


def alone(group):
    """Fail if another attempt of the group is running."""
    with _lock(group):
        pass


def paced_alone(run: Run, group):
    """A rerun does not wait to be killed, so that no job uses up its reruns."""
    with _lock(group), suppress(FileExistsError):
        open(f"began-{run.job}", "x").close()
        paced(run)
