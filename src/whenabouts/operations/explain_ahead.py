"""The dry run: what the engine would decide for an attempt at the time in question."""

from dataclasses import replace

from whenabouts.messages import Message
from whenabouts.operations.explain_case import Answer, Case, Question, slot_after
from whenabouts.operations.preview import Subject, slots_of
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.cadences.by_day import ByDay
from whenabouts.rules.instants import day_text
from whenabouts.rules.jobs.judging import MAY_START, is_owed, judge, refusal, run_for
from whenabouts.rules.jobs.state import (
    ACTIVE,
    COMPLETED,
    PAUSED,
    SKIP_DEADLINE,
    SKIP_PAUSED,
    JobState,
    LiveRun,
)

NOT_BEFORE, SKIP_CHANCE, NOT_DRAWN = "skip_not_before", "skip_chance", "not_drawn"
_DAY_CLOSED = (Decision.SKIP_ABSENT, Decision.SKIP_NON_WORKING_DAY)


def subject(kind: str | None) -> Message:
    return Message(f"explain.the_{kind or 'slot'}")


def advice_for(reason: str | None) -> Message | None:
    return {
        Decision.SKIP_LATE: Message("explain.do_late"),
        Decision.SKIP_ABSENT: Message("explain.do_absent"),
        Decision.SKIP_NON_WORKING_DAY: Message("explain.do_day_off"),
        SKIP_DEADLINE: Message("explain.do_deadline"),
        "skip_overlap": Message("explain.do_overlap"),
    }.get(reason or "")


def stopped(job: JobState) -> Answer | None:
    if job.status == PAUSED:
        return Answer(SKIP_PAUSED, Message("explain.paused"), advice=Message("explain.do_resume"))
    if job.status == COMPLETED:
        message = Message("explain.completed", why=Message(f"job.ended_{job.reason}"))
        return Answer(COMPLETED, message, advice=Message("explain.do_completed"))
    return None


def dry_run(case: Case, question: Question, run: LiveRun | None) -> Answer:
    job = case.job
    if not question.past and (answer := stopped(job)):
        return answer
    if run is None:
        return _without_slot(case, question)
    answer = _beyond_limits(case, run) or _judged(case, question, run)
    return answer._replace(slot=run.slot, kind=run.kind)


def _judged(case: Case, question: Question, run: LiveRun) -> Answer:
    at = run.slot if question.whole_day else question.at
    # The store does not say since when a job has been paused, so the past is judged without it.
    job = replace(case.job, status=ACTIVE)
    decision = judge(job, run, at, case.turn.absences)
    fields = {"what": subject(run.kind), "slot": question.text(run.slot)}
    if decision in MAY_START:
        if case.stored and case.obstacle and run.slot <= case.turn.now:
            message = Message("explain.due", why=case.obstacle, **fields)
        elif question.whole_day:
            message = Message("explain.run_that_day", **fields)
        else:
            message = Message("explain.run", at=question.text(at), **fields)
    elif decision == Decision.SKIP_EARLY:
        message = Message("explain.early", at=question.text(at), **fields)
    elif decision == Decision.SKIP_LATE:
        message = Message("explain.late", end=question.text(run.window_end), **fields)
        if run.slot > case.turn.now:
            return Answer(str(decision), message)
    else:
        why = refusal(job, run, decision, replace(case.turn, now=at)).message
        message = Message("explain.no_run", why=why)
    return Answer(str(decision), message, advice=advice_for(decision))


def _beyond_limits(case: Case, run: LiveRun) -> Answer | None:
    job, timetable = case.job, case.job.timetable
    if run in job.runs or (run.checkin is not None and is_owed(job, run)):
        return None
    moment = Moment(run.slot, run.slot, run.day)
    if run.kind == RunKind.CHECKIN:
        moment = slot_after(job, run.slot - 1) or moment
    if not timetable.in_time(moment):
        return _past_deadline(job)
    capped = "max_runs" in timetable.values and run.slot > case.turn.now
    if capped and next(slots_of(Subject(job), run.slot - 1, case.turn, True), None) is None:
        message = Message("explain.capped", most=timetable.max_runs)
        return Answer(COMPLETED, message, advice=Message("explain.do_completed"))
    return None


def _past_deadline(job: JobState) -> Answer:
    message = Message("explain.deadline", limit=job.timetable.values["not_after"])
    return Answer(SKIP_DEADLINE, message, advice=advice_for(SKIP_DEADLINE))


def _without_slot(case: Case, question: Question) -> Answer:
    job, timetable, day = replace(case.job, status=ACTIVE), case.job.timetable, question.day
    at, date = question.at, day_text(day)
    if day < timetable.first_day or question.midnight(1) <= timetable.not_before:
        return Answer(
            NOT_BEFORE, Message("explain.not_before", limit=timetable.values["not_before"])
        )
    imagined = Moment(at, at, day)
    if not timetable.in_time(imagined):
        return _past_deadline(job)
    run = run_for(job, imagined)
    if (decision := judge(job, run, at, case.turn.absences)) in _DAY_CLOSED:
        why = refusal(job, run, decision, replace(case.turn, now=at)).message
        message = Message("explain.no_run", why=why)
        return Answer(str(decision), message, advice=advice_for(decision))
    cadence = timetable.cadence
    if isinstance(cadence, ByDay) and not cadence.has_draw(day, job.origin.seed):
        return Answer(SKIP_CHANCE, Message("explain.chance", date=date, chance=cadence.chance))
    if at < timetable.not_before:
        return Answer(
            NOT_BEFORE, Message("explain.not_before", limit=timetable.values["not_before"])
        )
    following = slot_after(job, at)
    if following and timetable.in_time(following) and not question.past:
        message = Message("explain.no_slot_until", date=date, slot=question.text(following.at))
        return Answer(Decision.SKIP_EARLY.value, message, following.at)
    if timetable.gap and not question.past:
        return Answer(NOT_DRAWN, Message("explain.not_drawn"))
    return Answer("no_slot", Message("explain.no_slot", date=date))
