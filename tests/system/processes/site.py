"""A store, the `whenabouts run` processes on it, and what their jobs have done."""

import os
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tests.system.processes.work import LINE
from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.clock import Clock
from whenabouts.store.opening import store_at

ROOT = Path(__file__).parents[3]
TROUBLE, RECOVERY = "will keep trying", "The store answers again"
# It hangs only while its scheduler lives, so that no test leaves it behind.
PRINT_AND_HANG = "echo started; while kill -0 $PPID; do sleep 0.1; done 2>/dev/null"


class Effect(NamedTuple):
    job: str
    key: str
    pid: int


class Process(subprocess.Popen):
    """Its log comes through a pipe, which works when it cannot write files."""

    def __init__(self, arguments, **options):
        super().__init__(arguments, stderr=subprocess.PIPE, text=True, **options)
        self._lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.stderr:
            for line in self.stderr:
                self._lines.append(line)

    @property
    def log(self):
        return "".join(self._lines)

    def says(self, words):
        eventually(lambda: words in self.log or not self._reader.is_alive())
        assert words in self.log

    def crash(self):
        self.kill()
        assert self.wait() == -signal.SIGKILL, self.log

    def freeze(self):
        self.send_signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def thaw(self):
        self.send_signal(signal.SIGCONT)

    def ends_cleanly(self):
        status = self.wait()
        self._reader.join()
        assert status == 0, self.log
        assert "Traceback" not in self.log

    def stop(self):
        assert self.poll() is None, self.log
        self.terminate()
        self.ends_cleanly()


class Site:
    def __init__(self, url, folder):
        self.url = str(url)
        self.folder = folder
        self.scheduler = Scheduler(url, timezone="UTC")
        self.store = store_at(url, True, Clock().now)
        self._processes = []
        (folder / "effects").touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        for process in self._processes[-4:]:
            print(f"Log of {process.pid}:\n{process.log[-3000:]}")
        self.scheduler.close()
        self.store.close()

    def start(self, *flags, lease="1h", modules=None):
        """Unless a test asks for a short lease, no slowness can cost a process its own."""
        return self._launch(["run", "--store", self.url, "--lease", lease, *flags], modules)

    def follow(self, job, stdout):
        return self._launch(["logs", job, "--follow", "--store", self.url], stdout=stdout)

    def _launch(self, arguments, modules=None, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WHENABOUTS_")}
        environment |= {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, [ROOT, modules]))),
            "TMPDIR": str(self.folder),
            "WHENABOUTS_LANG": "en",
        }
        command = [sys.executable, "-m", "whenabouts", *arguments]
        self._processes.append(Process(command, cwd=self.folder, env=environment, **options))
        return self._processes[-1]

    def add(self, name, function="note", **options):
        return self.scheduler.add(**due_job(name, function), **options)

    def sql(self, statement, *parameters):
        with self.store.write(wake=True) as transaction:
            transaction.sql.run(statement, parameters)

    def expire_lease(self, process):
        """Spares waiting out the long lease of a process that is dead."""
        self.sql("UPDATE whenabouts_processes SET expires_at = 0 WHERE pid = ?", process.pid)

    def release(self, process):
        (self.folder / f"release-{process.pid}").touch()

    def effects(self, job=None):
        text = (self.folder / "effects").read_text()
        lines = [line.split() for line in text[: len(text) // LINE * LINE].splitlines()]
        return [Effect(name, key, int(pid)) for name, key, pid in lines if job in (None, name)]

    def records(self, job):
        """Of attempts that have ended, oldest first."""
        history = self.scheduler.history(job, limit=0)
        return [record for record in reversed(history) if record.outcome != "running"]

    def outcomes(self, job):
        return [record.outcome for record in self.records(job)]

    def completes(self, job):
        eventually(lambda: self.scheduler.get(job).status == "completed")
        return self.outcomes(job)

    def still_works(self, process):
        self.add("afterwards")
        assert self.completes("afterwards")[-1] == "succeeded"
        assert self.effects("afterwards")[-1].pid == process.pid
        process.stop()


def due_job(name, function="note"):
    return {
        "name": name,
        "once": datetime.now(UTC),
        "call": f"tests.system.processes.work:{function}",
    }
