"""What a person can do to a job: pause, resume, end it, or run it by hand."""

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import day_of, local_text
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.edits import MOST_SLOTS_KEPT
from whenabouts.rules.job.endings import skip_run
from whenabouts.rules.job.judging import Refusal, absence_message, is_owed
from whenabouts.rules.job.state import (
    ACTIVE,
    COMPLETED,
    PAUSED,
    SKIP_CANCELLED,
    SKIP_PAUSED,
    JobState,
    LiveRun,
    Turn,
)
from whenabouts.rules.timetable import EndReason


def pause(job: JobState, turn: Turn) -> list[Message]:
    advance(job, turn)
    _refuse_if_completed(job)
    job.status = PAUSED
    checkouts = [run for run in job.runs if run.checkin]
    warnings = _drop(job, checkouts, Refusal(SKIP_PAUSED, Message("skip.paused")), turn)
    advance(job, turn)
    return warnings


def resume(job: JobState, turn: Turn) -> list[Message]:
    _refuse_if_completed(job)
    if job.status == PAUSED:
        advance(job, turn)
        job.status, job.reason = ACTIVE, None
        advance(job, turn)
    return []


def end(job: JobState, reason: EndReason, turn: Turn) -> list[Message]:
    """Complete the job now. A running attempt may finish; all that waits is dropped."""
    advance(job, turn, MOST_SLOTS_KEPT)
    message = Message("skip.cancelled" if reason is EndReason.CANCELLED else "skip.removed")
    warnings = _drop(job, list(job.runs), Refusal(SKIP_CANCELLED, message), turn)
    for run in job.runs:
        run.last_try = True
    if job.status != COMPLETED or job.reason == EndReason.REMOVED:
        job.status, job.reason = COMPLETED, reason.value
    return warnings


def trigger(job: JobState, kind: str | None, force: bool, turn: Turn) -> LiveRun:
    if kind and not job.timetable.is_pair:
        raise ScheduleError(Message("job.not_a_pair", job=job.name))
    job.manual_runs += 1
    key = f"{job.key(turn.now)}-manual{job.manual_runs}"
    kind = kind or (RunKind.CHECKIN.value if job.timetable.is_pair else None)
    return run_by_hand(job, LiveRun(key, turn.now, 0, turn.now, kind=kind), force, turn)


def run_by_hand(job: JobState, run: LiveRun, force: bool, turn: Turn) -> LiveRun:
    run.manual, run.forced, run.day = True, force, day_of(turn.now, job.timetable.zone)
    leave = turn.absences.covering(job.name, run.day)
    if leave and not force:
        raise ScheduleError(Message("job.absent", job=job.name, absence=absence_message(leave)))
    if any(other.key == run.key for other in job.runs):
        slot = local_text(run.slot, job.timetable.zone)
        raise ScheduleError(Message("job.slot_is_live", job=job.name, slot=slot))
    job.runs.append(run)
    return run


def _drop(job: JobState, runs: list[LiveRun], refusal: Refusal, turn: Turn) -> list[Message]:
    waiting = [run for run in runs if run.claim is None]
    owed = [local_text(run.slot, job.timetable.zone) for run in waiting if is_owed(job, run)]
    for run in waiting:
        skip_run(job, run, refusal, turn)
    return [Message("job.checkout_dropped", job=job.name, at=at) for at in owed]


def _refuse_if_completed(job: JobState) -> None:
    if job.status == COMPLETED:
        why = Message(f"job.ended_{job.reason}")
        raise ScheduleError(Message("job.is_completed", job=job.name, why=why))
