"""A history entry in its three forms: from the rules, in the store, and for users."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from whenabouts.messages import Message, message_data, message_from
from whenabouts.persistence.jobs import to_text
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import SECOND, to_datetime
from whenabouts.rules.job.state import HistoryEntry, PendingRecord, Upstream
from whenabouts.rules.presence import host_and_pid
from whenabouts.rules.statuses import Outcome, as_enum
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history import HistoryTable, SkipExtension


def entry_row(entry: HistoryEntry) -> HistoryRow:
    row = HistoryRow(*astuple(entry))
    row.manual = 1 if entry.manual else 0
    if entry.message is not None:
        row.message = to_text(message_data(entry.message))
    if entry.upstream is not None:
        row.upstream = to_text(entry.upstream)
    return row


def row_entry(row: HistoryRow) -> HistoryEntry:
    fields = asdict(row)
    fields["manual"] = bool(row.manual)
    fields["message"] = _read_message(row.message) if row.message else None
    fields["upstream"] = _read_json(row.upstream, Upstream) if row.upstream else None
    return HistoryEntry(**fields)


def _read_json(text: str, kind: Any) -> Any:
    """None if the text is damaged, so that the rest of the record can still be read."""
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, TypeError):
        return None


def _read_message(text: str) -> Message:
    try:
        return message_from(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError):
        return Message("run.unreadable_message")


def entry_record(entry: HistoryEntry, language: str | None = None) -> Record:
    host, pid = host_and_pid(entry.process)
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
        result=_read_json(entry.result, Any) if entry.result else None,
        group_wait=None if entry.group_wait is None else entry.group_wait / SECOND,
        host=host,
        pid=pid,
    )


def _moment(instant: int | None) -> datetime | None:
    return None if instant is None else to_datetime(instant)


def write_history(history: HistoryTable, records: Sequence[PendingRecord]) -> None:
    """Add the records, or lengthen the skips that they extend, in three statements at most."""
    rows: list[HistoryRow] = []
    extended: dict[tuple[str, str, int], HistoryRow] = {}
    skips: dict[tuple[str, str, int], HistoryRow] = {}
    for record in records:
        row, extends = entry_row(record.entry), record.extends
        if extends is None:
            rows.append(row)
        elif earlier := skips.pop((row.job, row.key, extends), None):
            earlier.at, earlier.last_slot, earlier.finished_at = (
                row.at,
                row.last_slot,
                row.finished_at,
            )
            row = earlier
        else:
            extended[row.job, row.key, extends] = row
        if row.started_at is None:
            skips[row.job, row.key, row.at] = row
    extensions = []
    for record_id, old in history.with_keys(list(extended)).items():
        is_skip = old.outcome == Outcome.SKIPPED and not old.manual
        if is_skip and (new := extended.pop((old.job, old.key, old.at), None)):
            extensions.append(SkipExtension(record_id, new.at, new.last_slot, new.finished_at))
    history.extend_skips(extensions)
    # A skip whose record has been pruned gets a new one.
    if rows := [*extended.values(), *rows]:
        history.add(rows)
