"""The dry run: what the engine would decide for an attempt at the time in question."""

import shlex
from dataclasses import replace

from msgspec import structs

from whenabouts.messages import Message
from whenabouts.queries.explain.question import Answer, Facts, Question, slot_after
from whenabouts.queries.jobs import why_paused
from whenabouts.queries.preview import PreviewJob, slots_of
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.instants import day_of, day_text, to_instant
from whenabouts.rules.job.forecast import Forecast, foreseen
from whenabouts.rules.job.judging import MAY_START, is_owed, judge, refusal, run_for
from whenabouts.rules.job.moves import why_left_out
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.statuses import SkipReason, Status

NOT_BEFORE, SKIP_CHANCE, NOT_DRAWN = "skip_not_before", "skip_chance", "not_drawn"
_DAY_CLOSED = (Decision.SKIP_ABSENT, Decision.SKIP_NON_WORKING_DAY)


def slot_words(kind: str | None) -> Message:
    return Message(f"explain.the_{kind or 'slot'}")


def advice_for(reason: str | None, name: str) -> Message | None:
    job = shlex.quote(name)
    return {
        Decision.SKIP_LATE: Message("explain.do_late", job=job),
        Decision.SKIP_ABSENT: Message("explain.do_absent", job=job),
        Decision.SKIP_NON_WORKING_DAY: Message("explain.do_day_off", job=job),
        SkipReason.PAUSED: Message("explain.do_resume", job=job),
        SkipReason.DEADLINE: Message("explain.do_deadline"),
        "skip_overlap": Message("explain.do_overlap"),
    }.get(reason or "")


def advice_on_day(reason: str | None, job: JobState, day: int) -> Message | None:
    """Advice that fits the job as it is now, which may not be as it was at the skip."""
    if reason == SkipReason.PAUSED and job.status != Status.PAUSED:
        return None
    if reason == Decision.SKIP_NON_WORKING_DAY:
        verdict = job.timetable.verdict(day)
        if verdict.is_working:
            return Message("explain.do_working_now", job=shlex.quote(job.name))
        if verdict.source == "on_unknown":
            return Message("explain.do_restore", job=shlex.quote(job.name))
    return advice_for(reason, job.name)


def unless_active(job: JobState, at: int) -> Answer | None:
    if job.is_paused_at(at):
        why = why_paused(job, at)
        return Answer(
            SkipReason.PAUSED,
            Message("explain.no_run", why=why) if why else Message("explain.paused"),
            advice=advice_for(SkipReason.PAUSED, job.name),
        )
    if job.status == Status.COMPLETED:
        message = Message("explain.completed", why=Message(f"job.ended_{job.reason}"))
        return Answer(Status.COMPLETED, message, advice=Message("explain.do_completed"))
    return None


def dry_run(facts: Facts, question: Question, run: LiveRun | None) -> Answer:
    job = facts.job
    at = run.slot if run and question.whole_day else question.at
    if not question.past and (answer := unless_active(job, at)):
        return answer
    if run is None:
        return _without_slot(facts, question)
    answer = _beyond_limits(facts, run) or _judged(facts, question, run)
    return answer._replace(slot=run.slot, kind=run.kind)


def _judged(facts: Facts, question: Question, run: LiveRun) -> Answer:
    at = run.slot if question.whole_day else question.at
    # The store does not say since when a job has been paused, so the past is judged without it.
    job = facts.job
    if question.past or not job.paused_until:
        job = structs.replace(job, status=Status.ACTIVE, paused_until=None)
    decision = judge(job, run, at, facts.context.absences)
    fields = {"what": slot_words(run.kind), "slot": question.text(run.slot)}
    is_ahead = run.slot > facts.context.now and decision in MAY_START
    planned = foreseen(job, run, facts.context) if is_ahead else None
    if planned and planned.skip:
        decision, message = planned.skip.reason, Message("explain.no_run", why=planned.skip.message)
    elif decision in MAY_START:
        if facts.stored and facts.obstacle and run.slot <= facts.context.now:
            message = Message("explain.due", why=facts.obstacle, **fields)
        elif question.whole_day:
            message = Message("explain.run_that_day", **fields)
        else:
            message = Message("explain.run", at=question.text(at), **fields)
    elif decision == Decision.SKIP_EARLY:
        message = Message("explain.early", at=question.text(at), **fields)
    elif decision == Decision.SKIP_LATE:
        message = Message("explain.late", end=question.text(run.window_end), **fields)
        if run.slot > facts.context.now:
            return Answer(str(decision), message)
    else:
        why = refusal(job, run, decision, replace(facts.context, now=at)).message
        message = Message("explain.no_run", why=why)
    return Answer(str(decision), message, advice=advice_on_day(decision, job, run.day))


def _beyond_limits(facts: Facts, run: LiveRun) -> Answer | None:
    job, timetable = facts.job, facts.job.timetable
    if run in job.runs or (run.checkin is not None and is_owed(job, run)):
        return None
    moment = Moment(run.slot, run.slot, run.day)
    if run.kind == RunKind.CHECKIN:
        moment = slot_after(job, run.slot - 1) or moment
    if not timetable.in_time(moment):
        return _past_deadline(job)
    may_be_capped = timetable.has_cap and run.slot > facts.context.now
    if may_be_capped and not any(Forecast(job, run.slot - 1, facts.context, skipped=True)):
        message = Message("explain.capped", most=timetable.max_runs)
        return Answer(Status.COMPLETED, message, advice=Message("explain.do_completed"))
    return None


def _past_deadline(job: JobState) -> Answer:
    message = Message("explain.deadline", limit=job.timetable.values["not_after"])
    return Answer(SkipReason.DEADLINE, message, advice=advice_for(SkipReason.DEADLINE, job.name))


def _without_slot(facts: Facts, question: Question) -> Answer:
    job, timetable, day = (
        structs.replace(facts.job, status=Status.ACTIVE),
        facts.job.timetable,
        question.day,
    )
    at, date = question.at, day_text(day)
    if day < timetable.first_day or question.midnight(1) <= timetable.not_before:
        return Answer(
            NOT_BEFORE, Message("explain.not_before", limit=timetable.values["not_before"])
        )
    imagined = Moment(at, at, day)
    if not timetable.in_time(imagined):
        return _past_deadline(job)
    if answer := _created_after_draw(facts, question):
        return answer
    if left_out := why_left_out(job, day):
        return Answer("no_slot", Message("explain.no_run", why=left_out))
    run = run_for(job, imagined)
    if (decision := judge(job, run, at, facts.context.absences)) in _DAY_CLOSED:
        why = refusal(job, run, decision, replace(facts.context, now=at)).message
        message = Message("explain.no_run", why=why)
        return Answer(str(decision), message, advice=advice_on_day(decision, job, run.day))
    if not timetable.cadence.has_draw(day, job.origin.seed):
        chance = timetable.values["chance"]
        return Answer(SKIP_CHANCE, Message("explain.chance", date=date, chance=chance))
    if at < timetable.not_before:
        return Answer(
            NOT_BEFORE, Message("explain.not_before", limit=timetable.values["not_before"])
        )
    if not question.past and (following := _run_after(facts, at)) is not None:
        message = Message("explain.no_slot_until", date=date, slot=question.text(following))
        return Answer(Decision.SKIP_EARLY.value, message, following)
    if not timetable.cadence.known_ahead and not question.past:
        return Answer(NOT_DRAWN, Message("explain.not_drawn"))
    return Answer("no_slot", Message("explain.no_slot", date=date))


def _run_after(facts: Facts, instant: int) -> int | None:
    """The first slot that will not be skipped, if it has been drawn."""
    slot = next(slots_of(PreviewJob(facts.job), instant, facts.context, False), None)
    return to_instant(slot.at) if slot and slot.exact else None


def _created_after_draw(facts: Facts, question: Question) -> Answer | None:
    """For a day with no slot: the answer, if the job was stored too late to have one."""
    timetable, origin = facts.job.timetable, facts.job.origin
    if not timetable.cadence.draws_per_day:
        return None
    drawn = timetable.after(question.midnight() - 1, origin)
    while drawn and drawn.day < question.day:
        drawn = timetable.after(drawn.at, origin)
    if drawn is None or drawn.day != question.day or drawn.at > origin.anchor:
        return None
    message = Message(
        "explain.created_after_draw",
        date=day_text(question.day),
        created=question.text(origin.anchor),
    )
    first = _run_after(facts, origin.anchor)
    if first is None or question.day < day_of(facts.context.now, question.zone):
        return Answer("no_slot", message)
    if day_of(first, question.zone) == question.day + 1:
        message = Message("explain.begins_tomorrow", message=message, slot=question.text(first))
    else:
        message = Message("explain.begins", message=message, slot=question.text(first))
    return Answer(Decision.SKIP_EARLY.value, message, first)
