"""Adding, listing and removing absences."""

import re
from collections.abc import Iterable
from datetime import date

from whenabouts.context import Workspace, find_row
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.moments import parse_date
from whenabouts.options.problems import read_named, shown
from whenabouts.options.values import one_of, read_text
from whenabouts.records import Absence
from whenabouts.rules.absences import ABSENCE_KINDS, Leave

_LONGEST_NOTE = 1_000
_BETWEEN_DATES = re.compile(r"\.\.+|[–—…]|\s-\s")


def add_absence(
    workspace: Workspace,
    first: str | date,
    last: str | date | None,
    jobs: str | Iterable[str] | None,
    kind: str,
    note: str,
) -> Absence:
    if last is None and isinstance(first, str) and _BETWEEN_DATES.search(first):
        first, last = _BETWEEN_DATES.split(first, maxsplit=1)
    start, end = parse_date(first), parse_date(first if last is None else last)
    if end < start:
        raise ScheduleError(Message("absence.order", first=str(start), last=str(end)))
    kind = read_named("kind", kind, lambda text: one_of(ABSENCE_KINDS)(_with_underscores(text)))
    note = read_named("note", note, read_text).strip()
    if len(note) > _LONGEST_NOTE:
        raise ScheduleError(Message("absence.long_note", length=len(note), limit=_LONGEST_NOTE))
    names = [jobs] if isinstance(jobs, str) else list(jobs or ())
    if jobs is not None and not names:
        raise ScheduleError(Message("absence.no_jobs"))
    with workspace.writing() as books:
        covered = tuple(dict.fromkeys(find_row(books, name).name for name in names))
        leave = Leave(0, start.toordinal(), end.toordinal(), kind, note, covered)
        return _absence(books.transaction.absences.add(leave))


def list_absences(workspace: Workspace) -> list[Absence]:
    with workspace.reading() as books:
        return [_absence(leave) for leave in books.transaction.absences.all()]


def remove_absence(workspace: Workspace, absence_id: int) -> Absence:
    with workspace.writing() as books:
        for leave in books.transaction.absences.all():
            if leave.id == absence_id:
                books.transaction.absences.remove(leave.id)
                return _absence(leave)
    raise ScheduleError(Message("absence.not_found", id=shown(absence_id)))


def _absence(leave: Leave) -> Absence:
    first, last = date.fromordinal(leave.first), date.fromordinal(leave.last)
    return Absence(leave.id, first, last, leave.kind, leave.note, leave.jobs or None)


def _with_underscores(kind: object) -> str:
    return re.sub(r"[-\s]+", "_", read_text(kind).strip())
