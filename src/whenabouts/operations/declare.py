"""Storing declarations: from `add`, from decorators and from a job file."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from whenabouts.actions.call.references import required_callables
from whenabouts.actions.context import calling_run_key
from whenabouts.calendars.loading import NotLoaded, when_not_loaded
from whenabouts.calendars.verdicts import Verdicts, as_table
from whenabouts.context import SchedulerContext, loads_calendars_first, retries_deadlocks
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.chains import link
from whenabouts.operations.control import end_row
from whenabouts.operations.refusals import Refusals
from whenabouts.options.declaration import Declaration
from whenabouts.options.problems import shown
from whenabouts.persistence.drafts import ADDED, CHANGED, UNCHANGED, Draft, Drafter
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.progress import counted_of
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Applied, Job
from whenabouts.rules.job.edits import reason_after_last_run
from whenabouts.rules.job.forecast import EXAMPLE_SEED
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import DELETED, JobRow

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

# Larger batches are slower: their drafts live long enough to cause full garbage collections.
_BATCH = 500


class Request(msgspec.Struct, gc=False):
    declaration: Declaration
    if_exists: str = "update"
    kept_source: str | None = None
    """For an edit: the file that the job goes on belonging to."""


@retries_deadlocks
@loads_calendars_first
def add_jobs(scheduler: SchedulerContext, requests: Sequence[Request]) -> list[Job]:
    """All or nothing. A job that would be left completed is refused."""
    if len(requests) == 1 and not scheduler.handle.store.exists():
        # A mistyped `add` must not leave an empty store behind.
        drafter = Drafter(
            scheduler.handle.forecast_context(), EXAMPLE_SEED, scheduler.defaults.secret, None
        )
        _refuse_if_completed(drafter.draft(requests[0].declaration, None))
        if parent := requests[0].declaration.schedule.get("follows"):
            problem = Message("chain.unknown_parent", parent=shown(parent))
            name = requests[0].declaration.name
            raise ScheduleError(Message("job.about", job=name, problem=problem))
    refusals, is_batch = Refusals(), len(requests) > 1
    _load_calendars(requests)
    with scheduler.writing() as work:
        presenter = JobPresenter(work, scheduler.defaults.secret)
        kept = _kept_rows(work, requests)
        jobs: dict[str, Job] = {}
        places = {request.declaration.name: index for index, request in enumerate(requests)}
        drafts = store_requests(
            work,
            scheduler.defaults.secret,
            None,
            [request for request in requests if request.declaration.name not in kept],
            lambda name, error: refusals.add(places[name], error),
            kept,
        )
        for declaration, draft in drafts:
            try:
                jobs[declaration.name] = added_job(presenter, declaration, draft, is_batch)
            except ScheduleError as error:
                refusals.add(places[declaration.name], error)
        refusals.raise_any()
        jobs |= {name: presenter.of_row(row) for name, row in kept.items()}
        # Before the commit, so that this process never finds a job without its function.
        declarations = (request.declaration for request in requests)
        register(scheduler, [each for each in declarations if _is_stored(each, kept)])
    return [jobs[name] for name in places]


def _kept_rows(work: UnitOfWork, requests: Sequence[Request]) -> dict[str, JobRow]:
    """The jobs that `if_exists="keep"` leaves as they are."""
    names = [request.declaration.name for request in requests if request.if_exists == "keep"]
    if not names:
        return {}
    return {row.name: row for row in work.transaction.jobs.named(names) if row.status != DELETED}


def _is_stored(declaration: Declaration, kept: dict[str, JobRow]) -> bool:
    """Whether the job calls the declared functions, which a kept one needs after a restart."""
    row = kept.get(declaration.name)
    return row is None or row.need == required_callables(row.name, declaration.action)


def added_job(
    presenter: JobPresenter, declaration: Declaration, draft: Draft | None, is_batch: bool = False
) -> Job:
    if draft is None:
        raise ScheduleError(_newer(declaration.name))
    _refuse_if_completed(draft)
    warnings = (*declaration.warnings, *_warnings(declaration, draft), *_check_last_run(draft))
    # Describing a job is about as slow as storing it, and few callers read a batch's records.
    # But an ICS file may have changed by the time that they do.
    if is_batch and not _has_ics(declaration):
        return presenter.deferred(draft.row, warnings)
    return presenter.of_state(draft.row, draft.job, warnings)


def _has_ics(declaration: Declaration) -> bool:
    calendar = declaration.schedule.get("calendar")
    return calendar is not None and "ics" in as_table(calendar)


@retries_deadlocks
@loads_calendars_first
def declare_decorated(
    scheduler: SchedulerContext, declarations: Sequence[Declaration]
) -> list[Message]:
    requests = [Request(declaration) for declaration in declarations]
    warnings = [warning for declaration in declarations for warning in declaration.warnings]
    _load_calendars(requests)
    with scheduler.writing() as work:
        for declaration, draft in store_requests(work, scheduler.defaults.secret, None, requests):
            warnings += _warnings(declaration, draft)
    return warnings


@retries_deadlocks
@loads_calendars_first
def apply_file(scheduler: SchedulerContext, job_file: "JobFile") -> tuple[Applied, list[Message]]:
    requests = [Request(declaration) for declaration in job_file.declarations]
    names: dict[str, list[str]] = {ADDED: [], CHANGED: [], UNCHANGED: []}
    secret, warnings = job_file.defaults.secret or scheduler.defaults.secret, [*job_file.warnings]
    declared, removed = {declaration.name for declaration in job_file.declarations}, []
    _load_calendars(requests)
    with scheduler.writing() as work:
        drafts = store_requests(work, secret, job_file.source, requests)
        for declaration, draft in counted_of(drafts, len(requests), Message("progress.storing")):
            names[draft.change if draft else UNCHANGED].append(declaration.name)
            warnings += _warnings(declaration, draft)
        for row in work.transaction.jobs.from_source(job_file.source, lock=True):
            is_over = row.status in (Status.COMPLETED, DELETED)
            if row.parent and row.reason == EndReason.EXHAUSTED:
                is_over = False  # It would return with its parent.
            if row.name not in declared and not is_over and not row.is_newer:
                warnings += end_row(work, row, EndReason.REMOVED)
                removed.append(row.name)
    scheduler.job_file = job_file.path
    added, changed, unchanged = (tuple(names[change]) for change in (ADDED, CHANGED, UNCHANGED))
    texts = tuple(warning.render() for warning in warnings)
    return Applied(added, changed, unchanged, tuple(removed), texts), warnings


def register(scheduler: SchedulerContext, declarations: Sequence[Declaration]) -> None:
    """Only a function that no import can find is held on to for each job."""
    runner, registered = scheduler.runner, set[Callable[..., Any]]()
    for declaration in declarations:
        name, functions = declaration.name, declaration.functions
        if has_closure(declaration):
            runner.functions.register(name, functions)
            continue
        if not registered.issuperset(functions.values()):
            registered.update(functions.values())
            runner.functions.register(name, functions)
        scheduler.forget_functions(name)
    scheduler.on_new_functions()


def has_closure(declaration: Declaration) -> bool:
    action = declaration.action
    return "local" in action or "local" in action.get("on_checkout", ())


def _load_calendars(requests: Sequence[Request]) -> None:
    """Or a batch with many calendars would be rolled back once for each."""
    calendars = (request.declaration.schedule.get("calendar") for request in requests)
    with when_not_loaded(NotLoaded.WAIT):
        for calendar in {repr(each): each for each in calendars if each}.values():
            Verdicts(calendar, log_problems=False)(datetime.now(UTC).date())


def _raise(name: str, error: ScheduleError) -> None:
    raise error


def store_requests(
    work: UnitOfWork,
    secret: bytes | None,
    source: str | None,
    requests: Sequence[Request],
    refuse: Callable[[str, ScheduleError], None] = _raise,
    kept: dict[str, JobRow] | None = None,
) -> Iterator[tuple[Declaration, Draft | None]]:
    """No draft means that a newer version wrote the job, and it was left alone.

    `kept` gains the jobs that `if_exists="keep"` leaves as they are.
    """
    jobs = work.transaction.jobs
    drafter = Drafter(work.context, work.secret, secret, source, work.take_queued)
    if source is not None:
        # Two versions of one file would each miss the jobs that the other adds.
        work.transaction.sql.lock_name(f"source:{source}")
    if closures := [each.declaration.name for each in requests if has_closure(each.declaration)]:
        jobs.hold_closures(closures)
    parents = {request.declaration.schedule.get("follows") for request in requests} - {None}
    if source is not None or len(requests) > _BATCH or parents:
        names = [request.declaration.name for request in requests]
        jobs.lock_together([*names, *map(str, parents)], source)
    written: list[str] = []
    new_links: dict[str, str] = {}
    batches = deque(requests[start : start + _BATCH] for start in range(0, len(requests), _BATCH))
    while batches:
        batch = batches.popleft()
        names = [request.declaration.name for request in batch]
        existing = {row.name: row for row in jobs.named(names, lock=True)}
        inserts: list[JobRow] = []
        updates: list[JobRow] = []
        drafts: list[tuple[Declaration, Draft | None]] = []
        for request in batch:
            declaration, if_exists = request.declaration, request.if_exists
            old = existing.get(declaration.name)
            if old and if_exists == "keep" and old.status != DELETED and kept is not None:
                kept[old.name] = old
                continue
            if old and old.is_newer:
                drafts.append((declaration, None))
                continue
            if old and if_exists == "error" and old.status != DELETED:
                refuse(old.name, ScheduleError(Message("job.exists", job=declaration.name)))
                continue
            if old:
                work.note_need(old)
            try:
                draft = drafter.draft(declaration, old, replace=if_exists == "replace")
            except ScheduleError as error:
                refuse(declaration.name, error)
                continue
            draft.row.source = source or request.kept_source
            if draft.change != UNCHANGED:
                (updates if old else inserts).append(work.with_progress(draft.row, draft.job))
            elif draft.row != old:
                updates.append(draft.row)  # Only its source differs.
            drafts.append((declaration, draft))
        # A new job has no row to lock. If another transaction adds it first, it is drafted again.
        if inserts and (taken := jobs.insert(inserts)):
            for name in taken:
                work.discard(name)
            batches.appendleft([each for each in batch if each.declaration.name in taken])
            drafts = [(each, draft) for each, draft in drafts if each.name not in taken]
        if updates:
            jobs.save_whole(updates)
        changed = [draft for _, draft in drafts if draft and draft.change != UNCHANGED]
        tags: dict[str, Sequence[str]] = {}
        for draft in changed:
            row, job = draft.row, draft.job
            written.append(row.name)
            if job.tags or row.name in existing:
                tags[row.name] = job.tags
            if row.parent and row.parent_seen is None:
                new_links[row.name] = row.parent
        if tags:
            work.transaction.tags.replace(tags)
        yield from drafts
    link(work, written, new_links)


def _warnings(declaration: Declaration, draft: Draft | None) -> Sequence[Message]:
    if draft is None:
        return [_newer(declaration.name)]
    if draft.job.status == Status.COMPLETED:
        return [*draft.warnings, left_completed(draft)]
    return draft.warnings


def _refuse_if_completed(draft: Draft) -> None:
    if draft.job.status == Status.COMPLETED and not _returns_with_parent(draft):
        raise ScheduleError(left_completed(draft))


def _returns_with_parent(draft: Draft) -> bool:
    """The parent may be back already: a child learns of that only in a scheduler's next tick."""
    return draft.row.parent is not None and draft.job.reason == EndReason.EXHAUSTED


def _check_last_run(draft: Draft) -> list[Message]:
    """A job that adds itself unchanged in its last run gets the refusal it would get afterwards.

    Any other caller is only warned: it may be a program that is restarting after a crash, and
    has to go on so that the run is repeated.
    """
    job = draft.job
    reason = reason_after_last_run(job) if job.runs else None
    if reason is None:
        return []
    if draft.change == UNCHANGED and any(run.key == calling_run_key() for run in job.runs):
        problem = Message(f"job.stays_{reason}")
        raise ScheduleError(Message("job.about", job=job.name, problem=problem))
    return [Message("job.last_run_started", job=job.name)]


def _newer(name: str) -> Message:
    return Message("job.about", job=name, problem=Message("job.needs_newer"))


def left_completed(draft: Draft) -> Message:
    job = draft.job
    if _returns_with_parent(draft):
        problem = Message("chain.parent_over", parent=draft.row.parent)
    else:
        problem = Message(f"job.stays_{job.reason}")
    return Message("job.about", job=job.name, problem=problem)
