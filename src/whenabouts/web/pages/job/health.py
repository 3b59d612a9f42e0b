"""Whether a job is well, in a line."""

from datetime import datetime, timedelta
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.statuses import MISSES, EndReason, PauseReason, SkipReason, Status, is_failure
from whenabouts.scheduler.facade import JobReport
from whenabouts.web.pages import formats

_OVERDUE_AFTER = timedelta(minutes=1)


class Health(NamedTuple):
    tone: str
    headline: Message
    notes: list[str]


def health_of(report: JobReport, now: datetime) -> Health:
    """The gravest thing that is true makes the headline."""
    job = report.job
    if job is None:
        return Health("completed", Message("web.removed"), [])
    if job.reason == EndReason.CANCELLED:
        headline = Message("job_page.cancelled")
        if report.cancelled_at:
            at = formats.moment(report.cancelled_at, report.zone, now)
            headline = Message("job_page.cancelled_at", at=at)
        return Health("completed", headline, [])
    notes = [job.message] if job.message else []
    if any(attempt.process is None for attempt in report.running):
        return Health("bad", Message("job_page.gone"), notes)
    failures = (r for _, r in report.attempts if is_failure(r.outcome, r.reason))
    cause = [failure.message] if (failure := next(failures, None)) and failure.message else []
    if report.failed_slots > 1:
        headline = Message("job_page.runs_failed", count=report.failed_slots)
        return Health("bad", headline, cause + notes)
    if report.failed_slots:
        return Health("bad", Message("job_page.last_run_failed"), cause + notes)
    if job.status == Status.COMPLETED:
        return Health("completed", Message("job_page.completed"), notes)
    if not job.runnable or job.reason == PauseReason.CORRUPT:
        return Health("bad", Message("job_page.cannot_run"), notes)
    if any(run.cause == "retry" for run in report.waiting):
        return Health("warn", Message("job_page.retrying"), cause + notes)
    if job.status == Status.PAUSED and job.reason != PauseReason.MANUAL:
        return Health("warn", Message("job_page.paused"), notes)
    if not report.running and job.next_run and now - job.next_run > _OVERDUE_AFTER:
        return Health("warn", Message("job_page.overdue"), notes)
    newest = report.newest
    if newest and newest.reason in (*MISSES, SkipReason.UPSTREAM):
        return Health("warn", Message("job_page.missed"), [newest.message or "", *notes])
    if not report.attempts:
        return Health("info", Message("job_page.no_run_ended"), notes)
    return Health("ok", Message("job_page.well"), notes)
