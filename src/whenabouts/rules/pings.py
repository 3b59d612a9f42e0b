"""What a job's monitor is told."""

from enum import StrEnum

from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import MISSES, Outcome, PauseReason, SkipReason, is_failure

_SKIPS_AFTER_TROUBLE = (*MISSES, SkipReason.NO_CHECKIN, SkipReason.UPSTREAM)
_PAUSES_AFTER_TROUBLE = (PauseReason.FAILING, PauseReason.CORRUPT)
_CHOSEN_SKIPS = (SkipReason.BY_JOB, SkipReason.CANCELLED)


class Signal(StrEnum):
    """Each equals what is added to the URL's path."""

    START = "/start"
    SUCCESS = ""
    FAIL = "/fail"


def signal_of(entry: HistoryEntry, job_reason: str | None) -> Signal:
    """For a slot's last record. What a person planned or asked for wakes nobody."""
    if is_failure(entry.outcome, entry.reason) or entry.reason in _SKIPS_AFTER_TROUBLE:
        return Signal.FAIL
    if entry.reason == SkipReason.PAUSED and job_reason in _PAUSES_AFTER_TROUBLE:
        return Signal.FAIL
    if entry.outcome == Outcome.SKIPPED and entry.attempt > 1 and entry.reason not in _CHOSEN_SKIPS:
        return Signal.FAIL  # Only the retry was skipped, so the run ended in a failure.
    return Signal.SUCCESS


def signal_url(url: str, signal: Signal) -> str:
    address, mark, query = url.partition("?")
    return f"{address.rstrip('/')}{signal}{mark}{query}" if signal else url
