"""The log line for each run and skip."""

import logging
from collections.abc import Sequence
from functools import partial

from whenabouts.alerts.log_thread import log_composed
from whenabouts.calendars.loading import CalendarNotReady, load_in_background
from whenabouts.log import logger
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event
from whenabouts.rules.alerts import job_label, slots_text
from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import SECOND, local_text
from whenabouts.rules.job.forecast import next_run
from whenabouts.rules.job.state import HistoryEntry, JobState, TransitionContext
from whenabouts.rules.statuses import FAILURES, Outcome, PauseReason, Status


def log_events(events: Sequence[Event], context: TransitionContext) -> None:
    logs_info = logger.isEnabledFor(logging.INFO)
    for event in events:
        entry = event.entry
        is_late = entry.reason is not None and entry.reason == Decision.SKIP_LATE
        is_problem = is_late or entry.outcome in FAILURES or not event.job
        if not event.repeats and (logs_info or is_problem):
            level = logging.WARNING if is_problem else logging.INFO
            job = _snapshot(event.job) if event.final and event.job else None
            log_composed(level, partial(_line, entry, job, context), {"entry": entry})


def _snapshot(job: JobState) -> JobState:
    """Later ticks change the job while its line waits to be written."""
    copy = job.copy()
    copy.queued = job.queued and dict(job.queued)
    return copy


def _line(entry: HistoryEntry, state: JobState | None, context: TransitionContext) -> Message:
    if entry.reason == PauseReason.FAILING:
        return Message("job.about", job=entry.job, problem=entry.message)
    job, slot = job_label(entry), slots_text(entry)
    details = [entry.message] if entry.message else []
    if state:
        details += _what_comes_next(state, context)
    more: Message | str = ""
    for detail in details:
        more = Message("log.more", before=more, detail=detail)
    if entry.outcome == Outcome.SKIPPED:
        return Message("log.skipped", job=job, slot=slot, more=more)
    seconds = round(((entry.finished_at or 0) - (entry.started_at or 0)) / SECOND, 2)
    return Message(f"log.{entry.outcome}", job=job, slot=slot, seconds=seconds, more=more)


def _what_comes_next(job: JobState, context: TransitionContext) -> list[Message]:
    if job.status == Status.COMPLETED:
        return [Message("log.completed", why=Message(f"job.ended_{job.reason}"))]
    try:
        at = next_run(job, context)
    except CalendarNotReady as missing:
        # The lines of other jobs are waiting behind this one.
        load_in_background(missing)
        return []
    return [] if at is None else [Message("log.next", at=local_text(at, job.timetable.zone))]
