"""The slots ahead, of stored jobs or of a job file that may not be applied yet."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from whenabouts.context import Workspace, find_row, job_name, load, not_among
from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.options.moments import parse_moment
from whenabouts.persistence.drafts import ADDED, CHANGED, Drafter
from whenabouts.persistence.jobs import blank_state
from whenabouts.persistence.unit_of_work import Books
from whenabouts.queries.arguments import When, read_count, zone_for
from whenabouts.records import Slot
from whenabouts.rules.absences import Absences
from whenabouts.rules.job import edits
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.forecast import EXAMPLE_SEED, forecast, onlooker, pose
from whenabouts.rules.job.state import COMPLETED, JobState, Turn
from whenabouts.rules.timetable import EndReason
from whenabouts.schedule import is_exact_unstored, public_slot
from whenabouts.store.rows import DELETED, JobRow

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

_MOST_SLOTS = 1_000_000


class Subject(NamedTuple):
    """A job to look ahead for."""

    job: JobState
    exact: bool = True


def preview(
    workspace: Workspace, name: str | None, after: When | None, count: int, skipped: bool
) -> list[Slot]:
    subjects, turn = stored_subjects(workspace, name)
    start = turn.now
    if after is not None:
        zone = zone_for(workspace, None) if name is None else subjects[0].job.timetable.zone
        start = parse_moment(after, zone)
    return _merged(subjects, start, turn, count, skipped)


def file_subjects(
    workspace: Workspace, job_file: "JobFile", name: str | None, start: int | None
) -> tuple[list[Subject], Turn]:
    """The jobs as they would be if the file were applied now. It needs no store."""
    name = name if name is None else job_name(name)
    declared = {d.name: d for d in job_file.declarations if name in (None, d.name)}
    turn, secret = onlooker(workspace.ledger.clock.now(), Absences()), None
    stored: dict[str, JobRow] = {}
    subjects: list[Subject] = []
    try:
        with workspace.reading() as books:
            turn, secret = onlooker(books.turn.now, books.turn.absences), books.secret
            rows = _all_rows(books) if name is None else books.transaction.jobs.named([name])
            stored = {row.name: row for row in rows if row.status != DELETED}
            others = [row for row in stored.values() if row.name not in declared]
            kept = [row for row in others if name or row.source != job_file.source]
            subjects = (
                [Subject(load(books, r).job) for r in kept] if name else _readable(books, kept)
            )
    except StoreError as error:
        if error.reason.key != "store.missing":
            raise
    drafter = Drafter(turn, secret or EXAMPLE_SEED, job_file.defaults.secret, job_file.source)
    for declaration in declared.values():
        row, job, change, _ = drafter.draft(declaration, stored.get(declaration.name))
        exact = not (change == CHANGED and job.timetable.gap)
        if change == ADDED:
            if start is not None:
                row = row._replace(created_at=min(start, turn.now))
                pose(job := blank_state(row, secret or EXAMPLE_SEED), start, turn)
            seed_known = job.seed_given or secret is not None
            exact = is_exact_unstored(job, max(start or 0, turn.now), seed_known)
        subjects.append(Subject(job, exact))
    if name is not None and not subjects:
        raise not_among(name, [declaration.name for declaration in job_file.declarations])
    return subjects, turn


def stored_subjects(workspace: Workspace, name: str | None) -> tuple[list[Subject], Turn]:
    with workspace.reading() as books:
        turn = onlooker(books.turn.now, books.turn.absences)
        if name is None:
            return _readable(books, _all_rows(books)), turn
        return [Subject(load(books, find_row(books, name)).job)], turn


def slots_of(subject: Subject, after: int, turn: Turn, skipped: bool) -> Iterator[Slot]:
    return (slot for _, slot in dated_slots(subject, after, turn, skipped))


def dated_slots(
    subject: Subject, after: int, turn: Turn, skipped: bool
) -> Iterator[tuple[int, Slot]]:
    """Each slot with the date it belongs to, which for a night range may be the one before."""
    job, exact = subject
    if job.last and after < job.last.at <= turn.now and not job.timetable.gap:
        past = forecast(_rewound(job, turn), after, turn, skipped)
        for slot in takewhile(lambda slot: slot.at <= turn.now, past):
            yield slot.day, public_slot(job, slot, exact)
        after = turn.now
    if after >= turn.now and job.next and job.next.at <= turn.now:
        job = caught_up(job, turn)
        exact = exact and not job.timetable.gap
    for slot in forecast(job, after, turn, skipped):
        yield slot.day, public_slot(job, slot, exact)


def caught_up(job: JobState, turn: Turn) -> JobState:
    """The job as a process that started now would leave it: missed slots use up no cap."""
    copy = structs.replace(job, runs=[structs.replace(run) for run in job.runs])
    advance(copy, replace(turn, notes=[], abandoned=[]))
    return copy


def _rewound(job: JobState, turn: Turn) -> JobState:
    """The job as it was when first stored, for a look at slots that have already fired."""
    if job.status == COMPLETED and job.reason in (EndReason.CANCELLED, EndReason.REMOVED):
        return job
    fresh = JobState(
        job.name, job.timetable, job.policy, job.origin, job.seed_given, job.generation
    )
    edits.begin(fresh, replace(turn, now=job.origin.anchor, notes=[]))
    return fresh


def _merged(
    subjects: Iterable[Subject], after: int, turn: Turn, count: int, skipped: bool
) -> list[Slot]:
    if not 0 < read_count("count", count) <= _MOST_SLOTS:
        raise ScheduleError(Message("job.bad_slot_count", value=count, most=_MOST_SLOTS))
    streams = [slots_of(subject, after, turn, skipped) for subject in subjects]
    return list(islice(heapq.merge(*streams, key=attrgetter("at")), count))


def _all_rows(books: Books) -> list[JobRow]:
    return books.transaction.jobs.page(None, None, 0, 0)


def _readable(books: Books, rows: Iterable[JobRow]) -> list[Subject]:
    subjects = []
    for row in rows:
        with suppress(ScheduleError):
            subjects.append(Subject(load(books, row).job))
    return subjects
