"""Which records deserve an alert, and what the alert says."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.instants import DAY, MINUTE, SECOND, local_text
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import FAILURES, MISSES, STOPPED, Outcome, PauseReason, SkipReason
from whenabouts.timezones import load_zone

MAX_LINES = 20
MAX_CHARACTERS = 1200
"""With the rest of the text, this fits the 2,000 characters that some chat services allow."""
RETRY_DELAYS = (5 * SECOND, 30 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE)
GIVE_UP_AFTER = 7 * DAY
"""Or an address that was mistyped once would be tried for ever."""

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
    key: str = ""
    """Names its row in the store."""
    queue: str = "default"
    made_at: int = 0
    tries: int = 0


class SizeLimits(NamedTuple):
    """What a service takes, in characters and lines."""

    body: int
    title: int
    """0 if it has no titles, and puts this one at the top of the body."""
    lines: int = 0
    """0 for any number."""
    title_counts: bool = False
    """Whether the title uses up some of `body`."""


def retry_delay(alert: Alert, now: int) -> int | None:
    """The wait after its last failed try; None to give it up."""
    if now - alert.made_at >= GIVE_UP_AFTER:
        return None
    return RETRY_DELAYS[min(alert.tries, len(RETRY_DELAYS)) - 1]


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


def compose_within(alert: Alert, language: str, limits: SizeLimits) -> tuple[str, str]:
    """`compose`, with the middle of the body left out if the service would refuse or cut it."""
    title, body = compose(alert, language)
    without_output = alert._replace(entry=alert.entry.replace(output=None))
    output_length = len(body) - len(compose(without_output, language)[1])
    if not limits.title:
        title, body = "", body if body.startswith(title) else f"{title}\n{body}"
    room = limits.body
    title = _cut(title, min(limits.title, room // 3) if limits.title_counts else limits.title)
    if limits.title_counts and title:
        room -= len(title) + len("\r\n")
    if limits.lines:
        # Apprise keeps only the first lines, and makes each line break two characters.
        body = body.replace("\n", " ")
    if len(body) <= room:
        return title, body
    # The output's end gets half the room, or more if the rest does not need its half.
    end = min(output_length, max(room // 2, room - (len(body) - output_length) - 2))
    start = body[: min(room - end - 1, len(body) - output_length + 1)]
    return title, f"{start}…{body[len(body) - end :]}"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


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
