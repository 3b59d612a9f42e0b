"""Adding, listing and removing absences."""

import re
from collections.abc import Iterable
from datetime import date

from whenabouts.context import SchedulerContext, find_row
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_date
from whenabouts.options.parse.values import one_of, read_some_tags, read_text
from whenabouts.options.problems import read_named, shown
from whenabouts.records import Absence
from whenabouts.rules.absences import ABSENCE_KINDS, AbsenceSpan

_LONGEST_NOTE = 1_000
_BETWEEN_DATES = re.compile(r"\.\.+|[–—…]|\s-\s")


def add_absence(
    scheduler: SchedulerContext,
    first: str | date,
    last: str | date | None,
    jobs: str | Iterable[str] | None,
    kind: str,
    note: str,
    tags: str | Iterable[str] | None = None,
) -> Absence:
    start, end = read_dates(first, last)
    if end < start:
        raise ScheduleError(Message("absence.order", first=str(start), last=str(end)))
    kind = read_named("kind", kind, lambda text: one_of(ABSENCE_KINDS)(_with_underscores(text)))
    note = read_named("note", note, read_text).strip()
    if len(note) > _LONGEST_NOTE:
        raise ScheduleError(Message("absence.long_note", length=len(note), limit=_LONGEST_NOTE))
    names = [jobs] if isinstance(jobs, str) else list(jobs or ())
    if jobs is not None and not names:
        raise ScheduleError(Message("absence.no_jobs"))
    tagged = () if tags is None else read_named("tags", tags, read_some_tags)
    with scheduler.writing() as work:
        covered = tuple(dict.fromkeys(find_row(work, name).name for name in names))
        absence = AbsenceSpan(0, start.toordinal(), end.toordinal(), kind, note, covered, tagged)
        return _absence(work.transaction.absences.add(absence))


def read_dates(first: str | date, last: str | date | None) -> tuple[date, date]:
    """With no `last`, `first` is one date or `FIRST..LAST`."""
    if last is None and isinstance(first, str) and _BETWEEN_DATES.search(first):
        first, last = _BETWEEN_DATES.split(first, maxsplit=1)
    return parse_date(first), parse_date(first if last is None else last)


def list_absences(scheduler: SchedulerContext) -> list[Absence]:
    with scheduler.reading() as work:
        return [_absence(absence) for absence in work.transaction.absences.all()]


def remove_absence(scheduler: SchedulerContext, absence_id: int) -> Absence:
    with scheduler.writing() as work:
        for absence in work.transaction.absences.all():
            if absence.id == absence_id:
                work.transaction.absences.remove(absence.id)
                work.transaction.jobs.wake_absent()
                return _absence(absence)
    raise ScheduleError(Message("absence.not_found", id=shown(absence_id)))


def _absence(absence: AbsenceSpan) -> Absence:
    first, last = date.fromordinal(absence.first), date.fromordinal(absence.last)
    jobs = absence.jobs if absence.jobs or absence.tags else None
    return Absence(absence.id, first, last, absence.kind, absence.note, jobs, absence.tags)


def _with_underscores(kind: object) -> str:
    return re.sub(r"[-\s]+", "_", read_text(kind).strip())
