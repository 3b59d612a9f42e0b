"""Starting a command, passing its input and output, and ending it when asked."""

import os
import posix
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from whenabouts.actions.command.groups import end_session, exit_descriptor
from whenabouts.actions.command.orphans import create_marker, end_orphans, remove_marker
from whenabouts.actions.context import CANCELLED, SUCCEEDED, ActionResult, Attempt
from whenabouts.actions.live import LiveOutput
from whenabouts.actions.output import as_field
from whenabouts.messages import Message
from whenabouts.rules.instants import to_datetime, utc_text
from whenabouts.rules.output import OUTPUT_LIMIT
from whenabouts.rules.statuses import Outcome
from whenabouts.secrets import secret_values
from whenabouts.variables import job_variables

DEFAULT_SHELL = "/bin/sh"

_SHELL_STATUSES = {126: "action.exit_not_executable", 127: "action.exit_not_found"}
_MAX_PIPE_SIZE = 1024 * 1024


def run_command(action: Mapping[str, Any], attempt: Attempt, kill_delay: float) -> ActionResult:
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # The system would throw the exit status away, and every command would seem to succeed.
        return ActionResult(Outcome.FAILED, Message("action.children_ignored"))
    if attempt.rerun or attempt.series:
        end_orphans(attempt, kill_delay)
        if attempt.cancelled:
            return CANCELLED
    command = action["command"]
    by_shell = isinstance(command, str)
    arguments = [action.get("shell", DEFAULT_SHELL), "-c", command] if by_shell else command
    try:
        stdin = action.get("stdin", "").encode("utf-8", "surrogateescape")
        child = subprocess.Popen(
            arguments,
            bufsize=0,
            cwd=action.get("cwd"),
            env=_environment(action, attempt),
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # The terminal's Ctrl-C then misses it, and all its children can be found.
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return ActionResult(Outcome.FAILED, _start_problem(error, arguments[0], action.get("cwd")))
    marker = create_marker(attempt, child.pid)
    printed = LiveOutput(attempt, secret_values({**job_variables(), **action.get("env", {})}))
    process = CommandProcess(child, stdin, printed)
    try:
        status = process.wait(attempt, kill_delay)
    finally:
        remove_marker(marker)
    if status == 0:
        return SUCCEEDED
    return ActionResult(Outcome.FAILED, _exit_problem(status, by_shell))


def _environment(action: Mapping[str, Any], attempt: Attempt) -> dict[bytes, bytes]:
    added = {
        **job_variables(),
        **action.get("env", {}),
        "WHENABOUTS_JOB": attempt.job,
        "WHENABOUTS_SLOT": utc_text(to_datetime(attempt.slot)),
        "WHENABOUTS_ROOT_SLOT": utc_text(to_datetime(attempt.root_slot or attempt.slot)),
        "WHENABOUTS_KIND": attempt.kind or "",
        "WHENABOUTS_ATTEMPT": str(attempt.attempt),
        "WHENABOUTS_KEY": attempt.key,
    }
    # The dict behind `os.environ`: its copy is atomic, and far quicker than one key at a time.
    environment = posix.environ.copy()
    for name, value in added.items():
        environment[os.fsencode(name)] = os.fsencode(value)
    return environment


def _start_problem(error: OSError | ValueError, program: str, cwd: str | None) -> Message:
    cause = as_field(getattr(error, "strerror", None) or str(error))
    if cwd is not None and not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):
        return Message("action.bad_cwd", cwd=as_field(cwd), error=cause)
    if isinstance(error, FileNotFoundError):
        return Message("action.no_program", program=as_field(program))
    return Message("action.cannot_start", program=as_field(program), error=cause)


def _exit_problem(status: int, by_shell: bool) -> Message:
    if status < 0:
        names = {member.value: member.name for member in signal.Signals}
        return Message("action.signalled", signal=names.get(-status, str(-status)))
    if by_shell and status in _SHELL_STATUSES:
        return Message(_SHELL_STATUSES[status])
    return Message("action.exit_status", status=status)


class CommandProcess:
    """One thread waits for output, room for input, the exit and a cancellation, all at once."""

    def __init__(self, child: "subprocess.Popen[bytes]", stdin: bytes, printed: LiveOutput) -> None:
        assert child.stdout is not None
        self._printed = printed
        self._child = child
        self._stdout = child.stdout
        self._output = child.stdout.fileno()
        self._unsent = memoryview(stdin)
        self._poller = select.poll()
        self._wake_write: int | None = None
        self._wake_lock = threading.Lock()

    def wait(self, attempt: Attempt, kill_delay: float) -> int:
        """The exit status, or minus the signal."""
        try:
            self._wait_for_exit_or_cancel(attempt)
            if attempt.cancelled:
                end_session(self._child.pid, kill_delay, self._keep_reading)
        except BaseException:
            end_session(self._child.pid, 0)
            raise
        finally:
            self._close_input()
            self._read_remaining()
        return self._child.wait()

    def _wait_for_exit_or_cancel(self, attempt: Attempt) -> None:
        os.set_blocking(self._output, False)
        self._poller.register(self._output, select.POLLIN)
        if self._child.stdin is not None:
            os.set_blocking(self._child.stdin.fileno(), False)
            self._poller.register(self._child.stdin, select.POLLOUT)
        wake_read, self._wake_write = os.pipe()
        exited = exit_descriptor(self._child.pid)
        watched = [wake_read] if exited is None else [wake_read, exited]
        try:
            for descriptor in watched:
                self._poller.register(descriptor, select.POLLIN)
            if exited is None:
                threading.Thread(target=self._wake_at_exit, daemon=True).start()
            attempt.on_cancel(self._wake)
            while not self._transfer(None):
                pass
        finally:
            attempt.on_cancel(None)
            self._wake()
            for descriptor in watched:
                self._poller.unregister(descriptor)
                os.close(descriptor)

    def _wake(self) -> None:
        """Wake the waiting thread. Closing alone would not, once a fork has copied the pipe."""
        with self._wake_lock:
            if self._wake_write is not None:
                os.write(self._wake_write, b".")
                os.close(self._wake_write)
                self._wake_write = None

    def _wake_at_exit(self) -> None:
        self._child.wait()
        self._wake()

    def _transfer(self, seconds: float | None) -> bool:
        """Wait once, then read output and write input. True if another descriptor is ready."""
        stdin = self._child.stdin
        other_ready = False
        for descriptor, _ in self._poller.poll(None if seconds is None else seconds * 1000):
            if descriptor == self._output and not self._stdout.closed:
                self._read(OUTPUT_LIMIT)
            elif stdin is not None and not stdin.closed and descriptor == stdin.fileno():
                self._write(descriptor)
            else:
                other_ready = True
        return other_ready

    def _keep_reading(self, descriptor: int | None, seconds: float) -> None:
        """A command that prints as it cleans up must not be left stuck on a full pipe."""
        deadline = time.monotonic() + seconds
        if descriptor is not None:
            self._poller.register(descriptor, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0 and not self._transfer(left):
            pass
        if descriptor is not None:
            self._poller.unregister(descriptor)

    def _read(self, size: int) -> None:
        try:
            chunk = os.read(self._output, size)
        except BlockingIOError:
            return
        if chunk:
            self._printed.add_bytes(chunk)
        else:
            self._poller.unregister(self._output)
            self._stdout.close()

    def _write(self, descriptor: int) -> None:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if (stdin := self._child.stdin) is not None and not stdin.closed:
            with suppress(KeyError):
                self._poller.unregister(stdin)
            stdin.close()

    def _read_remaining(self) -> None:
        # One read empties the pipe; the second finds its end, unless a background child has it.
        for _ in range(2):
            if not self._stdout.closed:
                self._read(_MAX_PIPE_SIZE)
        if not self._stdout.closed:
            with self._stdout:
                _discard_elsewhere(self._output)


def _discard_elsewhere(pipe: int) -> None:
    """Hand the pipe to a detached `cat`, which ends when the last background child does.

    With no reader, such a child would die of SIGPIPE at its next print. A reader in this process
    would cost a descriptor for each run, and would not outlast the scheduler.
    """
    os.set_blocking(pipe, True)
    # If no process can be started, the command's result must still be reported.
    with suppress(OSError):
        subprocess.run(
            # The shell gives a background command /dev/null as input, hence descriptor 3.
            [DEFAULT_SHELL, "-c", "exec 3<&0; cat <&3 &"],
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            start_new_session=True,
            check=False,
        )
