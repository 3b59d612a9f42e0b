"""Writing and reading the events that parents have for their children."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from whenabouts.messages import message_data, message_from
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.jobs import to_text
from whenabouts.rules.job.chains import Ending, ParentEvent, event_of_abandoned, event_of_record
from whenabouts.rules.job.state import HistoryEntry, TransitionContext, Upstream
from whenabouts.rules.statuses import Status
from whenabouts.store.base import Transaction
from whenabouts.store.rows import DELETED, Activity, JobRow, Progress
from whenabouts.store.tables.chains import EventRow

_decode = msgspec.json.Decoder(
    tuple[Ending | None, Upstream | None, dict[str, Any] | None, bool]
).decode


def is_over(row: JobRow | Progress) -> bool:
    """Whether a parent will give no more slots, unless a person acts."""
    return row.status in (Status.COMPLETED, DELETED) and row.activity == Activity.IDLE


def events_of_endings(context: TransitionContext) -> Iterator[tuple[str, ParentEvent]]:
    for job, run in context.abandoned:
        if job.has_children and (event := event_of_abandoned(job, run, context.now)):
            yield job.name, event
    for record in context.records:
        if record.job.has_children and (event := event_of_record(record)):
            yield record.job.name, event


def write_events(transaction: Transaction, events: Sequence[tuple[str, ParentEvent]]) -> None:
    """The parents' rows must be locked, and not yet deleted."""
    numbers = transaction.chains.last_numbers(list({parent for parent, _ in events}))
    rows = []
    for parent, event in events:
        numbers[parent] += 1
        cause = message_data(event.cause) if event.cause else None
        text = to_text([event.ending, event.upstream, cause, event.is_over])
        rows.append(EventRow(parent, numbers[parent], text))
    transaction.chains.add_events(rows)


def read_event(text: str) -> ParentEvent:
    ending, upstream, cause, over = _decode(text)
    return ParentEvent(ending, upstream, message_from(cause) if cause else None, over)


def parent_entries(
    transaction: Transaction, upstreams: set[Upstream]
) -> dict[Upstream, HistoryEntry]:
    """The record that each of these runs ended with, unless it has been pruned."""
    rows = transaction.history.with_keys([(each.job, each.key, each.at) for each in upstreams])
    by_key: dict[str, list[HistoryEntry]] = {}
    for row in rows.values():
        by_key.setdefault(row.key, []).append(row_entry(row))
    found = {}
    for upstream in upstreams:
        for entry in by_key.get(upstream.key, ()):
            # A replay adds later records under the same key.
            if entry.attempt <= upstream.attempt and (entry.finished_at or 0) <= upstream.ended_at:
                found[upstream] = entry
    return found
