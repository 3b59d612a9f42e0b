"""Whether a slot may start, and if not, why. The engine, `preview` and `explain` all ask here."""

from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.absences import Absences, AbsenceSpan
from whenabouts.rules.attempt import Decision, RunKind, WorkingDayVerdict, precedence
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.instants import END_OF_TIME, day_of, day_text, local_text
from whenabouts.rules.job.state import CHECKIN_LIVE, JobState, LiveRun, TransitionContext
from whenabouts.rules.statuses import PAUSED, Outcome, SkipReason

MAY_START = (Decision.RUN, Decision.RETRY)
TOO_LATE = (Decision.SKIP_LATE, SkipReason.DEADLINE)
CLOSED = (
    SkipReason.PAUSED,
    SkipReason.BY_HAND,
    Decision.SKIP_ABSENT,
    Decision.SKIP_NON_WORKING_DAY,
)


class Refusal(NamedTuple):
    reason: str
    message: Message


OVERLAP = Refusal(SkipReason.OVERLAP, Message("skip.overlap"))
DROPPED_BY_STOP = Refusal(SkipReason.CANCELLED, Message("steer.dropped"))


def run_for(job: JobState, moment: Moment) -> LiveRun:
    """The run that a slot becomes; for a pair, the check-in."""
    timetable = job.timetable
    kind = timetable.cadence.kinds[0]
    return LiveRun(
        job.key(moment.nominal, kind),
        moment.at,
        moment.day,
        moment.at,
        timetable.window_end(moment, job.policy.grace),
        timetable.deadline(moment),
        True,
        kind=kind,
    )


def checkout_for(job: JobState, moment: Moment, at: int) -> LiveRun:
    timetable, kind = job.timetable, RunKind.CHECKOUT.value
    grace = job.policy.checkout_grace or job.policy.grace
    if grace is not None:
        window_end = min(at + grace, END_OF_TIME)
    else:
        following = timetable.cadence.following(moment, job.origin)
        checkin = timetable.next_working(following, job.origin)
        window_end = checkin.at - 1 if checkin else END_OF_TIME
    key, deadline = job.key(moment.nominal, kind), timetable.deadline(moment)
    return LiveRun(key, at, moment.day, at, window_end, deadline, kind=kind, checkin=CHECKIN_LIVE)


def is_owed(job: JobState, run: LiveRun) -> bool:
    """Whether this is a check-out whose check-in has started."""
    if run.checkin != CHECKIN_LIVE:
        return run.checkin not in (None, Outcome.SKIPPED)
    return any(
        other.kind == RunKind.CHECKIN and other.day == run.day and other.began_at is not None
        for other in job.scheduled_runs()
    )


def absence_for(job: JobState, run: LiveRun, now: int, absences: Absences) -> AbsenceSpan | None:
    """The absence on the slot's date, or on a later one to which the attempt has slipped."""
    if not absences.any_for(job):
        return None
    zone = job.timetable.zone
    today = day_of(now, zone)
    slipped = today > day_of(run.slot, zone)
    absence = absences.covering(job, run.day)
    return absence or (absences.covering(job, today) if slipped else None)


def judge(job: JobState, run: LiveRun, now: int, absences: Absences) -> str:
    """A `Decision` or a further skip reason, for the run's next attempt at `now`."""
    if run.manual:
        absent = not run.forced and absence_for(job, run, now, absences)
        return Decision.SKIP_ABSENT if absent else Decision.RUN
    if job.status == PAUSED and job.is_paused_at(run.ready_at):
        return SkipReason.PAUSED
    if run.slot in job.skipped_by_hand and run.began_at is None:
        return SkipReason.BY_HAND
    owed = run.checkin is not None and is_owed(job, run)
    if not owed and absence_for(job, run, now, absences):
        return Decision.SKIP_ABSENT
    working = owed or job.timetable.verdict(run.day).is_working
    closes = run.last_start()
    decision = precedence(now, run.slot, closes, working, run.failures + 1, job.policy.attempts)
    if run.deadline < run.window_end and decision is Decision.SKIP_LATE:
        return SkipReason.DEADLINE
    unmet = run.checkin is not None and run.checkin not in (CHECKIN_LIVE, Outcome.SUCCEEDED)
    if unmet and job.policy.checkout_needs_checkin and decision in MAY_START:
        return SkipReason.NO_CHECKIN
    return decision


def refusal(job: JobState, run: LiveRun, reason: str, context: TransitionContext) -> Refusal:
    """Put words to a reason from `judge`."""
    if reason == Decision.SKIP_LATE:
        message = context.why_late(job, run.slot)
    elif reason == Decision.SKIP_NON_WORKING_DAY:
        message = day_off_message(run.day, job.timetable.verdict(run.day))
    elif reason == SkipReason.DEADLINE:
        message = Message("skip.deadline", deadline=local_text(run.deadline, job.timetable.zone))
    elif reason == SkipReason.PAUSED:
        message = Message("skip.paused")
    elif reason == SkipReason.BY_HAND:
        message = Message("steer.skipped")
    elif reason == SkipReason.NO_CHECKIN:
        message = Message("skip.no_checkin")
    else:
        absence = absence_for(job, run, max(context.now, run.slot), context.absences)
        message = absence_message(absence) if absence else Message("skip.gave_up")
    return Refusal(str(reason), message)


def day_off_message(day: int, verdict: WorkingDayVerdict) -> Message:
    date, source = day_text(day), verdict.source
    if verdict.name:
        name = verdict.translated_name or verdict.name
        message = Message("skip.holiday", date=date, name=name, source=source)
    else:
        message = Message("skip.not_working", date=date, source=source)
    if verdict.problem:
        return Message("skip.with_note", message=message, note=verdict.problem)
    return message


def absence_message(absence: AbsenceSpan) -> Message:
    first, last = day_text(absence.first), day_text(absence.last)
    kind = Message(f"skip.{absence.kind}")
    if first == last:
        message = Message("skip.absent_one_day", kind=kind, date=first)
    else:
        message = Message("skip.absent", kind=kind, first=first, last=last)
    return (
        Message("skip.with_note", message=message, note=absence.note) if absence.note else message
    )
