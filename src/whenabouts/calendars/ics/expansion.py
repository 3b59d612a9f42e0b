"""Expanding an ICS file in a child process, which holds no GIL of ours and can be ended."""

import json
import os
import re
import signal
import sys
import threading
import time
import zoneinfo
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, message_data, message_from
from whenabouts.textfiles import normalise_text, printable_path

TIME_LIMIT = 120
"""Seconds."""
_MAX_CAUSE_LENGTH = 200
_NEARBY_YEARS = (1, -1, *range(2, 10))
# Exporters fold by bytes, so a fold may lie within a UTF-8 character.
_FOLD_IN_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
_children = threading.Semaphore(4)


class Year(NamedTuple):
    days: dict[date, str | None]
    problem: Message | None = None
    spans: Sequence[tuple[int, int, str | None]] = ()
    """Each event's first day and the day after its last, as ordinals, and its title."""
    warnings: Sequence[Message] = ()


def expand(
    data: bytes, name: str, year: int, ignore: Sequence[str] = ()
) -> dict[int, Year] | Message:
    """That year and perhaps some near it, or what is wrong with the whole file."""
    import subprocess

    request = json.dumps([len(data), name, year, TIME_LIMIT, ignore]).encode()
    with (
        _children,
        subprocess.Popen(
            [_python(), "-c", _CHILD, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as child,
    ):
        assert child.stdin
        assert child.stdout
        began = time.monotonic()
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(request + b"\n" + data)
                child.stdin.flush()
            lines = [json.loads(line) for line in child.stdout if line.endswith(b"}\n")]
        finally:
            child.kill()
    if not lines:
        if time.monotonic() - began >= TIME_LIMIT:
            return Message("calendar.ics_too_slow", file=name, seconds=TIME_LIMIT)
        raise ChildProcessError(f"{_python()}: exit {child.returncode}")
    if "year" not in lines[0]:
        return message_from(lines[0]["problem"])
    return {
        line["year"]: Year(
            {date.fromordinal(day): title for day, title in line["days"]},
            line["problem"] and message_from(line["problem"]),
            line.get("spans", ()),
            [message_from(warning) for warning in line.get("warnings", ())],
        )
        for line in lines
    }


def problem_of(error: Exception, name: str) -> Message:
    if isinstance(error, ScheduleError):
        return error.context or error.reason
    if isinstance(error, ImportError):
        return Message("calendar.ics_needs_extra", file=name)
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    cause = printable_path(cause[:_MAX_CAUSE_LENGTH])
    return Message("calendar.ics_unreadable", file=name, cause=cause)


def main() -> None:
    """The child. It writes a line of JSON for each year, or one for a file that is unreadable."""
    began = time.monotonic()
    size, name, year, time_limit, ignore = json.loads(sys.stdin.buffer.readline())
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(time_limit)
    data = _FOLD_IN_CHARACTER.sub(b"", sys.stdin.buffer.read(size))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The parser loads zones itself, and the system's file for UTC may hold another zone.
    zoneinfo.reset_tzpath([])
    try:
        from whenabouts.calendars.ics.events import AllDayEvents

        # The dates are ASCII, so a title in an old code page need not cost the days off.
        text = data.decode(json.detect_encoding(data), errors="replace")
        events = AllDayEvents(normalise_text(text), name, ignore)
    except Exception as error:
        _answer(problem=message_data(problem_of(error, name)))
        os._exit(0)

    def answer_for(year: int) -> None:
        try:
            spans = [(a.toordinal(), b.toordinal(), title) for a, b, title in events.spans_in(year)]
            days = {day: title for first, end, title in spans for day in range(first, end)}
            warnings = message_data(events.warnings())
            _answer(year=year, days=[*days.items()], problem=None, spans=spans, warnings=warnings)
        except Exception as error:
            _answer(year=year, days=[], problem=message_data(problem_of(error, name)))

    answer_for(year)
    # Nearby years spare a second parse, so they are worth a part of the time that this one took.
    signal.setitimer(signal.ITIMER_REAL, (time.monotonic() - began) / 4)
    for offset in _NEARBY_YEARS:
        answer_for(year + offset)
    os._exit(0)  # Freeing a large calendar would keep the parent waiting.


def _answer(**fields: Any) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


def _exit_with_parent() -> None:
    """The parent keeps the pipe open for as long as it lives."""
    os.read(0, 1)
    os._exit(1)


def _python() -> str:
    """In a host that embeds Python, such as uWSGI, `sys.executable` names the host."""
    if os.path.basename(sys.executable or "").startswith(("python", "pypy")):
        return sys.executable
    return os.path.join(sys.exec_prefix, "bin", "python{}.{}".format(*sys.version_info))
