"""A history entry in its three forms: from the rules, in the store, and for users."""

import json
from datetime import datetime
from typing import cast

from whenabouts.messages import Message, message_data, message_from
from whenabouts.persistence.jobs import to_text
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.store.rows import HistoryRow

_MESSAGE = HistoryEntry._fields.index("message")


def entry_row(entry: HistoryEntry) -> HistoryRow:
    if entry.message is None:
        return cast(HistoryRow, entry)  # Only a message is written differently.
    message = to_text(message_data(entry.message))
    return HistoryRow._make((*entry[:_MESSAGE], message, *entry[_MESSAGE + 1 :]))


def row_entry(row: HistoryRow) -> HistoryEntry:
    times = row.started_at, row.finished_at
    message = _read_message(row.message) if row.message else None
    return HistoryEntry._make((*row[:_MESSAGE], message, *times, bool(row.manual), row.output))


def _read_message(text: str) -> Message:
    try:
        return message_from(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError):
        return Message("run.unreadable_message")


def entry_record(entry: HistoryEntry, language: str | None = None) -> Record:
    return Record(
        job=entry.job,
        slot=to_datetime(entry.slot),
        last_slot=_moment(entry.last_slot),
        timezone=entry.timezone,
        kind=RunKind(entry.kind) if entry.kind else None,
        attempt=entry.attempt,
        key=entry.key,
        outcome=entry.outcome,
        reason=entry.reason,
        message=entry.message.render(language) if entry.message else None,
        started_at=_moment(entry.started_at),
        finished_at=_moment(entry.finished_at),
        manual=entry.manual,
        output=entry.output,
    )


def _moment(instant: int | None) -> datetime | None:
    return None if instant is None else to_datetime(instant)
