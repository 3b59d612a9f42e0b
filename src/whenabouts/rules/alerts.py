"""Which records deserve an alert, and what the alert says."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.instants import local_text
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import FAILURES, MISSES, STOPPED, Outcome, PauseReason, SkipReason
from whenabouts.timezones import load_zone

MAX_LINES = 20
MAX_CHARACTERS = 1200
"""With the rest of the text, this fits the 2,000 characters that some chat services allow."""

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Topic(StrEnum):
    FAILURE = auto()
    MISSED = auto()
    HALTED = auto()
    """The job was paused by `pause_after`, or because its stored state is corrupt."""
    OVERRUN = auto()
    """An attempt goes on past its timeout."""
    OUTPUT = auto()
    SUCCESS = auto()


class Alert(NamedTuple):
    """One message to one receiver."""

    receiver: str
    """The URL as it was declared, with any `${NAME}` still in it."""
    topic: Topic
    entry: HistoryEntry
    """The newest of the records that it stands for."""
    records: int = 1
    jobs: tuple[str, ...] = ()
    """In a digest, the first few jobs."""
    more_jobs: bool = False
    env_file: str | None = None
    """The job's file of variables, for those in `receiver`."""


def topic_of(entry: HistoryEntry, notify_on: Sequence[str]) -> Topic | None:
    """The topic of the alert for a slot's last record or an overrun; None if it is unwanted."""
    if entry.outcome == Outcome.RUNNING:
        return Topic.OVERRUN if Topic.FAILURE in notify_on else None
    if entry.reason == PauseReason.FAILING:
        return Topic.HALTED if Topic.FAILURE in notify_on or Topic.MISSED in notify_on else None
    if entry.reason == STOPPED:
        return None
    wanted_output = Topic.OUTPUT in notify_on and bool(entry.output and not entry.output.isspace())
    if entry.outcome in FAILURES:
        return Topic.FAILURE if wanted_output or Topic.FAILURE in notify_on else None
    if entry.reason in MISSES:
        return Topic.MISSED if Topic.MISSED in notify_on else None
    if entry.reason == SkipReason.PAUSED and entry.message and entry.message.key == "job.corrupt":
        return Topic.HALTED if Topic.MISSED in notify_on else None
    if wanted_output:
        return Topic.OUTPUT
    succeeded = entry.outcome == Outcome.SUCCEEDED
    return Topic.SUCCESS if succeeded and Topic.SUCCESS in notify_on else None


def output_tail(output: str | None) -> str | None:
    text = (output or "").rstrip()
    tail = "\n".join(text[-MAX_CHARACTERS:].splitlines()[-MAX_LINES:])
    if len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES:
        return f"…\n{tail}"
    return tail or None


def compose(alert: Alert, language: str) -> tuple[str, str]:
    """The title and the body, as plain text."""
    entry = alert.entry
    what = Topic.HALTED if alert.topic == Topic.HALTED else entry.outcome
    title = headline = Message(f"alert.is_{what}", job=job_label(entry))
    lines: list[Message] = []
    if alert.jobs:
        topic = Message(f"alert.topic_{alert.topic}")
        title = Message("alert.digest", topic=topic, records=alert.records)
        key = "alert.jobs_and_more" if alert.more_jobs else "alert.jobs"
        lines += [Message(key, jobs=list(alert.jobs)), Message("alert.latest", what=headline)]
    elif alert.records > 1:
        title = Message("alert.repeated", what=headline, records=alert.records)
        lines += [Message("alert.since", records=alert.records)]
        lines += [Message("alert.latest", what=headline)]
    else:
        lines.append(headline)  # Some services show no title.
    text = [line.render(language) for line in (*lines, *_details(entry))]
    return _plain(title.render(language)), _plain("\n".join(text))


def job_label(entry: HistoryEntry) -> Message | str:
    return Message(f"log.{entry.kind}", job=entry.job) if entry.kind else entry.job


def slots_text(entry: HistoryEntry) -> str:
    zone = load_zone(entry.timezone)
    first = local_text(entry.slot, zone)
    return f"{first} .. {local_text(entry.last_slot, zone)}" if entry.last_slot else first


def _details(entry: HistoryEntry) -> list[Message]:
    slot = slots_text(entry)
    if not slot.endswith(entry.timezone):
        slot = f"{slot} ({entry.timezone})"
    lines = [Message("alert.slot", slot=slot)]
    if entry.attempt > 1:
        lines.append(Message("alert.attempt", attempt=entry.attempt))
    if entry.message:
        lines.append(Message("alert.why", why=entry.message))
    if entry.output:
        lines.append(Message("alert.output", output=entry.output))
    return lines


def _plain(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", _TERMINAL_CODE.sub("", text))
