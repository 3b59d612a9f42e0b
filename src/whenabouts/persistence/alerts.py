"""Alerts in the store. Each belongs to one process, for a time that the process keeps renewing."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import asdict

from whenabouts import log
from whenabouts.clock import Clock
from whenabouts.messages import Message
from whenabouts.persistence.history import entry_row, row_entry
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.rules.alerts import Alert, Topic, output_tail, topic_of
from whenabouts.rules.instants import SECOND
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.policy import Policy
from whenabouts.store.base import Store, Transaction
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.alerts import AlertRow

_TAKEN_AT_ONCE = 500


def alerts_of(entry: HistoryEntry, policy: Policy, now: int) -> tuple[Alert, ...]:
    """One for each of the job's receivers, if they want to hear of this."""
    if not (topic := topic_of(entry, policy.notify_on)):
        return ()
    entry = entry.replace(output=output_tail(entry.output), result=None, upstream=None)
    alert = Alert("", topic, entry, env_file=policy.env_file, queue=policy.queue, made_at=now)
    return tuple(alert._replace(receiver=url, key=os.urandom(12).hex()) for url in policy.notify)


class StoredAlerts:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._token = os.urandom(8).hex()
        self.lease = 30 * SECOND

    @property
    def _owner(self) -> str:
        """A forked child is another owner."""
        return f"{self._token}/{os.getpid()}"

    def add(self, transaction: Transaction, alerts: Iterable[Alert]) -> None:
        owner, until = self._owner, self._clock.now() + self.lease
        if rows := [AlertRow(each.key, each.queue, owner, until, _text(each)) for each in alerts]:
            transaction.alerts.add(rows)

    def save(self, changes: Mapping[str, Alert | None], renew: bool, release: bool) -> None:
        """None deletes an alert. It is safe to save the same changes twice."""
        with self._store.write() as transaction:
            if changes:
                transaction.alerts.delete(list(changes))
                self.add(transaction, filter(None, changes.values()))
            if release:
                transaction.alerts.release(self._owner)
            elif renew:
                transaction.alerts.renew(self._owner, self._clock.now() + self.lease)

    def take_over(self, queues: Sequence[str]) -> list[Alert]:
        """Some of the alerts that a stopped or dead process left."""
        owner, now = self._owner, self._clock.now()
        with self._store.read() as transaction:
            if not transaction.alerts.unowned(owner, queues, now, 1):
                return []
        alerts = []
        with self._store.write() as transaction:
            table = transaction.alerts
            for row in table.unowned(owner, queues, now, _TAKEN_AT_ONCE, lock=True):
                try:
                    alerts.append(_read(row.alert))
                except CORRUPT_ROW_ERRORS:
                    log.error(Message("alert.unreadable"))
                    table.delete([row.key])
            table.take([alert.key for alert in alerts], owner, now + self.lease)
        return alerts


def _text(alert: Alert) -> str:
    return json.dumps({**alert._asdict(), "entry": asdict(entry_row(alert.entry))})


def _read(text: str) -> Alert:
    alert = Alert(**json.loads(text))
    entry = row_entry(HistoryRow(**json.loads(text)["entry"]))
    return alert._replace(topic=Topic(alert.topic), entry=entry, jobs=tuple(alert.jobs))
