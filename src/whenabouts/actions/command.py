"""The `command` action: a shell line, or a program and its arguments."""

import os
import posix
import signal
import subprocess
from collections.abc import Mapping
from typing import Any

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.orphans import end_orphans, leave_note, remove_note
from whenabouts.actions.output import as_field, as_output
from whenabouts.actions.process import CommandProcess
from whenabouts.messages import Message
from whenabouts.rules.instants import to_datetime, utc_text

DEFAULT_SHELL = "/bin/sh"

_SHELL_STATUSES = {126: "action.exit_not_executable", 127: "action.exit_not_found"}


def run_command(action: Mapping[str, Any], attempt: Attempt, kill_delay: float) -> ActionResult:
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        # The system would throw the exit status away, and every command would seem to succeed.
        return ActionResult("failed", Message("action.children_ignored"))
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
            # Out of reach of the terminal's Ctrl-C, and one signal reaches all its children.
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return ActionResult("failed", _start_problem(error, arguments[0], action.get("cwd")))
    note = leave_note(attempt, child.pid)
    process = CommandProcess(child, stdin)
    try:
        status = process.wait(attempt, kill_delay)
    finally:
        remove_note(note)
    output = as_output(process.tail.text())
    if status == 0:
        return ActionResult("succeeded", None, output)
    return ActionResult("failed", _exit_problem(status, by_shell), output)


def _environment(action: Mapping[str, Any], attempt: Attempt) -> dict[bytes, bytes]:
    added = {
        **action.get("env", {}),
        "WHENABOUTS_JOB": attempt.job,
        "WHENABOUTS_SLOT": utc_text(to_datetime(attempt.slot)),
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
