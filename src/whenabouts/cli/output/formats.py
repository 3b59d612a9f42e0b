"""How times, statuses and outcomes are written for people."""

from datetime import date, datetime
from functools import lru_cache

from whenabouts.cli.output.table import TableCell
from whenabouts.messages import Message, current_language
from whenabouts.records import Job, Record
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.rules.wording.until import humanize_until
from whenabouts.timezones import load_zone

STYLES: dict[str, str] = {
    Status.ACTIVE: "green",
    Status.PAUSED: "yellow",
    Status.COMPLETED: "dim",
    Outcome.RUNNING: "cyan",
    Outcome.SUCCEEDED: "green",
    Outcome.FAILED: "red",
    Outcome.TIMED_OUT: "red",
    Outcome.INTERRUPTED: "magenta",
    Outcome.SKIPPED: "yellow",
    "added": "green",
    "changed": "yellow",
    "removed": "red",
}


def word(name: str) -> str:
    """A status, an outcome or a kind, in the reader's language."""
    return _word(name, current_language())


def weekday(day: date) -> str:
    return word(("mon", "tue", "wed", "thu", "fri", "sat", "sun")[day.weekday()])


def coloured(name: str) -> tuple[str, str | None]:
    return word(name), STYLES.get(name)


def timestamp(moment: datetime) -> str:
    return f"{moment.isoformat(' ', 'seconds')[:19]} {moment.tzname()}"


def local_timestamp(moment: datetime, zone: str) -> str:
    try:
        return timestamp(moment.astimezone(load_zone(zone)))
    except (KeyError, ValueError, OSError):
        # A corrupt job, or one from a machine with newer zone data, must still be listed.
        return timestamp(moment)


def countdown(moment: datetime, now: datetime) -> str:
    return humanize_until(moment, now, current_language())


def next_run(job: Job, now: datetime) -> str:
    if job.next_run is None:
        return ""
    return f"{local_timestamp(job.next_run, job.timezone)} ({countdown(job.next_run, now)})"


def duration(record: Record) -> str:
    if record.outcome == Outcome.SKIPPED or not (record.started_at and record.finished_at):
        return ""
    seconds = max((record.finished_at - record.started_at).total_seconds(), 0)
    if seconds < 1:
        return f"{int(seconds * 1000)}ms"
    if seconds < 60:
        return f"{int(seconds * 10) / 10}s"
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes}m {int(seconds % 60)}s"
    return f"{minutes // 60}h {minutes % 60}m"


def details(record: Record) -> str:
    """Whatever sets this record apart from a plain first attempt."""
    parts = []
    if record.kind:
        parts.append(word(record.kind))
    if record.manual:
        parts.append(word("manual"))
    if record.attempt > 1:
        parts.append(Message("cli.attempt", number=record.attempt).render())
    if record.last_slot and record.last_slot != record.slot:
        parts.append(
            Message("cli.through", last=local_timestamp(record.last_slot, record.timezone)).render()
        )
    if record.message:
        parts.append(record.message)
    return "; ".join(parts)


def record_cells(record: Record, moment: datetime) -> list[TableCell]:
    when = local_timestamp(moment, record.timezone)
    return [when, coloured(record.outcome), duration(record), details(record)]


@lru_cache(maxsize=256)
def _word(name: str, language: str) -> str:
    message = Message(f"cli_words.{name}")
    text = message.render(language)
    return name if text == message.key else text
