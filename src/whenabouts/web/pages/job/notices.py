"""What a job's page says after a form, and for how long that stays true."""

import shlex

from whenabouts.messages import Message
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.scheduler.facade import JobReport

DONE = {
    "pause": "web.did_pause",
    "pause_until": "job_page.did_pause_until",
    "resume": "web.did_resume",
    "trigger": "web.did_trigger",
    "replay": "web.did_replay",
    "replay_skips": "job_page.did_queue",
    "backfill": "job_page.did_queue",
    "stop": "job_page.did_stop",
    "skip": "job_page.did_skip",
    "cancel": "web.did_cancel",
}
"""Each action of the page, with its notice."""


def outdated_notices(name: str, report: JobReport) -> list[str]:
    """The notices that are not true now. The page's script removes any that it still shows."""
    job = report.job
    status = job.status if job else None
    is_true = {
        "pause": job and status == Status.PAUSED and job.next_run is None,
        "pause_until": status == Status.PAUSED,
        "resume": status == Status.ACTIVE,
        "trigger": any(run.cause in ("manual", "group") for run in report.waiting),
        "replay": any(run.cause in ("manual", "group") for run in report.waiting),
        "backfill": report.waiting_count,
        "stop": any(attempt.is_stopping for attempt in report.running),
        "skip": report.is_next_skipped,
        "cancel": job and job.reason == EndReason.CANCELLED,
    }
    outdated = [Message(DONE[action]) for action, holds in is_true.items() if not holds]
    if not report.running:
        outdated.append(Message("steer.still_running", job=name, word=shlex.quote(name)))
    return [message.render() for message in outdated]
