"""Why a job ran, did not run, or will: the answer, the evidence, and what to do."""

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from whenabouts.context import SchedulerContext, job_name, load, not_found
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.options.declaration import Declaration
from whenabouts.persistence.drafts import UNCHANGED, Drafter
from whenabouts.persistence.history import entry_record
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import When, zone_for
from whenabouts.queries.explain.ahead import dry_run, unless_active
from whenabouts.queries.explain.chains import in_chain
from whenabouts.queries.explain.details import Detail, evidence
from whenabouts.queries.explain.groups import why_waiting
from whenabouts.queries.explain.past import (
    held_until_hours,
    manual_run_under_way,
    recorded,
    waiting_for_group,
    what_happened,
    with_later_result,
    without_record,
)
from whenabouts.queries.explain.question import (
    Answer,
    Facts,
    Question,
    read_question,
    run_in_question,
)
from whenabouts.queries.preview import file_preview_jobs, stored_ancestors
from whenabouts.records import Explanation
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import END_OF_TIME, day_text, to_datetime
from whenabouts.rules.job.forecast import caught_up, forecast_context, next_run
from whenabouts.rules.job.state import LiveRun
from whenabouts.rules.presence import why_unrunnable
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.store.rows import DELETED, JobRow
from whenabouts.timezones import load_zone

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

_OUTPUT_LINES, _OUTPUT_CHARACTERS = 10, 2_000


def explain(scheduler: SchedulerContext, name: str, at: When | None = None) -> Explanation:
    name = job_name(name)
    with scheduler.reading() as work:
        if row := _row(work, name):
            facts = _stored_facts(work, row)
            return _explain(
                work, facts, read_question(at, facts.job.timetable.zone, facts.context.now)
            )
        return _of_removed(scheduler, work, name, at)


def explain_file(
    scheduler: SchedulerContext, job_file: "JobFile", name: str, at: When | None = None
) -> Explanation:
    """The future is judged as if the file were applied now. It needs no store."""
    name = job_name(name)
    declaration = next((d for d in job_file.declarations if d.name == name), None)
    try:
        with scheduler.reading() as work:
            if declaration and (row := _row(work, name)):
                return _of_declared(work, row, declaration, job_file, at)
        if declaration is None:
            return explain(scheduler, name, at)
    except StoreError as error:
        if error.reason.key != "store.missing":
            raise
    (previewed,), context = file_preview_jobs(scheduler, job_file, name, None)
    question = read_question(at, previewed.job.timetable.zone, context.now)
    all_of_today = question.whole_day and question.midnight() <= context.now
    if question.past or (all_of_today and not previewed.job.timetable.cadence.needs_anchor):
        (previewed,), context = file_preview_jobs(
            scheduler, job_file, name, question.midnight() - 1
        )
    facts = Facts(previewed.job, context, Message("explain.not_stored"), False, previewed.exact)
    facts.ancestors = previewed.ancestors
    return _explain(None, facts, question)


def _row(work: UnitOfWork, name: str) -> JobRow | None:
    return next((r for r in work.transaction.jobs.named([name]) if r.status != DELETED), None)


def _stored_facts(work: UnitOfWork, row: JobRow) -> Facts:
    job = load(work, row, whole=True).job
    obstacle = why_unrunnable(
        work.transaction.processes.live(), row.queue, row.need, row.min_format, job.tags
    )
    job = load(work, row, whole=True).job
    return Facts(
        job,
        forecast_context(work.context.now, work.context.absences),
        obstacle,
        ancestors=stored_ancestors(work, job),
        group_wait=None if obstacle else why_waiting(work, row, job),
    )


def _of_declared(
    work: UnitOfWork, row: JobRow, declaration: Declaration, job_file: "JobFile", at: When | None
) -> Explanation:
    facts = _stored_facts(work, row)
    question = read_question(at, facts.job.timetable.zone, facts.context.now)
    drafter = Drafter(facts.context, work.secret, job_file.defaults.secret, job_file.source)
    draft = drafter.draft(declaration, row)
    if draft.change == UNCHANGED:
        return _explain(work, facts, question)
    if question.at <= facts.context.now:
        return _explain(work, facts, question, Message("explain.edited_since"))
    facts = replace(
        facts, job=draft.job, edited=True, exact=draft.job.timetable.cadence.known_ahead
    )
    return _explain(work, facts, read_question(at, draft.job.timetable.zone, facts.context.now))


def _explain(
    work: UnitOfWork | None, facts: Facts, question: Question, *notes: Message
) -> Explanation:
    job, run = facts.job, run_in_question(facts, question)
    answer = _from_store(work, facts, question, run) if work else None
    answer = in_chain(facts, question, answer) or _foreseen(facts, question, run)
    was_early = run and not question.whole_day and question.at < run.slot <= facts.context.now
    if work and run and was_early:
        answer = with_later_result(work, facts, question, run, answer)
    if work and run and not answer.entries and question.midnight() <= facts.context.now:
        # A slot that is still ahead, or a job that is stopped, has the day's records as evidence.
        last = max(question.at, run.slot)
        answer = answer._replace(entries=(*recorded(work, job.name, question.midnight(), last, 3),))
    if answer.slot is not None and (run is None or run.slot != answer.slot):
        earlier = question._replace(at=answer.slot, whole_day=False, past=True)
        run = run_in_question(facts, earlier)
        run = run if run and run.slot == answer.slot else None
    upcoming = next_run(job, facts.context) if facts.stored else None
    details: list[Detail] = [("note", note) for note in (*answer.notes, *notes)]
    details += evidence(facts, question, run)
    if upcoming is not None:
        details.append(("next_run", question.text(upcoming)))
    advice = [answer.advice] if answer.advice else []
    if facts.edited or not facts.stored:
        advice.append(Message("explain.do_apply"))
    elif facts.obstacle and job.status != Status.COMPLETED:
        advice.append(Message("explain.do_start"))
    closes = run.last_start() if run else END_OF_TIME
    found = _explanation(job.name, question, answer, details, advice)
    return replace(found, window_end=_moment(closes), next_run=_moment(upcoming))


def _foreseen(facts: Facts, question: Question, run: LiveRun | None) -> Answer:
    """What lies ahead depends on what the next tick makes of the slots that are due."""
    # Catching up a `random` job would pass an example off as its next slot.
    if _is_ahead(facts, question, run) and facts.job.timetable.cadence.known_ahead:
        facts = replace(facts, job=caught_up(facts.job, facts.context))
        run = run_in_question(facts, question)
    return dry_run(facts, question, run)


def _is_ahead(facts: Facts, question: Question, run: LiveRun | None) -> bool:
    return not question.past and (run.slot if run else question.midnight()) > facts.context.now


def _from_store(
    work: UnitOfWork, facts: Facts, question: Question, run: LiveRun | None
) -> Answer | None:
    job = facts.job
    if running := manual_run_under_way(work, facts, question):
        return running
    if waiting := held_until_hours(facts, question) or waiting_for_group(work, facts, question):
        return waiting
    if _is_ahead(facts, question, run):
        if run and job.status == Status.ACTIVE and _was_dropped(work, job.name, run):
            return what_happened(work, job.name, facts, question._replace(at=run.slot), run)
        return None
    answer = what_happened(work, job.name, facts, question, run)
    if question.past or (question.whole_day and run):
        return answer or without_record(work, facts, question, run)
    if answer and job.is_paused_at(question.at) and answer.decision != Outcome.RUNNING:
        return answer if job.timetable.cadence.is_manual else unless_active(job, question.at)
    return answer


def _was_dropped(work: UnitOfWork, name: str, run: LiveRun) -> bool:
    """A check-out can have its record before its moment."""
    return run.kind == RunKind.CHECKOUT and bool(recorded(work, name, run.slot, run.slot, 1))


def _of_removed(
    scheduler: SchedulerContext, work: UnitOfWork, name: str, at: When | None
) -> Explanation:
    newest = work.transaction.history.newest(name, limit=1)
    if not newest:
        raise not_found(work, name)
    try:
        zone = load_zone(newest[0].timezone)
    except (KeyError, ValueError, OSError):
        zone = zone_for(scheduler, None)
    question = read_question(at, zone, work.context.now)
    last = question.text(newest[0].at)
    silent = Message("explain.removed", date=day_text(question.day), last=last)
    answer = what_happened(work, name, None, question, None) or Answer("removed", silent)
    details: list[Detail] = [("note", note) for note in answer.notes]
    details.append(("status", Message("explain.only_history")))
    return _explanation(name, question, answer, details, [])


def _explanation(
    name: str, question: Question, answer: Answer, details: list[Detail], advice: list[Message]
) -> Explanation:
    entries = [entry.replace(output=_end_of(entry.output)) for entry in answer.entries]
    return Explanation(
        job=name,
        at=to_datetime(question.at),
        decision=answer.decision,
        message=answer.message.render(),
        slot=_moment(answer.slot),
        kind=RunKind(answer.kind) if answer.kind else None,
        window_end=None,
        next_run=None,
        details=tuple(
            (
                Message(f"explain.label_{label}").render(),
                text if isinstance(text, str) else text.render(),
            )
            for label, text in details
        ),
        records=tuple(map(entry_record, entries)),
        advice=tuple(step.render() for step in advice),
    )


def _end_of(output: str | None) -> str | None:
    return output and "".join(output[-_OUTPUT_CHARACTERS:].splitlines(True)[-_OUTPUT_LINES:])


def _moment(instant: int | None) -> datetime | None:
    return None if instant is None or instant >= END_OF_TIME else to_datetime(instant)
