"""A history entry in its three forms: from the rules, in the store, and for users."""

import json
from datetime import datetime
from operator import attrgetter

from msgspec.structs import asdict

from whenabouts.messages import Message, message_data, message_from
from whenabouts.persistence.jobs import to_text
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import as_enum
from whenabouts.store.rows import HistoryRow

_column_values = attrgetter(*HistoryRow.__struct_fields__)


def entry_row(entry: HistoryEntry) -> HistoryRow:
    row = HistoryRow(*_column_values(entry))
    row.manual = int(entry.manual)
    if entry.message is not None:
        row.message = to_text(message_data(entry.message))
    return row


def row_entry(row: HistoryRow) -> HistoryEntry:
    fields = asdict(row)
    fields["manual"] = bool(row.manual)
    fields["message"] = _read_message(row.message) if row.message else None
    return HistoryEntry(**fields)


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
        outcome=as_enum(entry.outcome),
        reason=as_enum(entry.reason),
        message=entry.message.render(language) if entry.message else None,
        started_at=_moment(entry.started_at),
        finished_at=_moment(entry.finished_at),
        manual=entry.manual,
        output=entry.output,
    )


def _moment(instant: int | None) -> datetime | None:
    return None if instant is None else to_datetime(instant)
