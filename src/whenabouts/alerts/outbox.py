"""Alerts on their way. A receiver gets its own in order, and occupies one thread at most."""

import threading
from collections import deque
from collections.abc import Iterable

from whenabouts import log
from whenabouts.alerts.receivers import label, send
from whenabouts.messages import Message
from whenabouts.rules.alerts import Alert, compose

MAX_THREADS = 64
MAX_FOR_ONE = 200
MAX_RECEIVERS = 10_000


class Outbox:
    def __init__(self, language: str) -> None:
        self._language = language
        self._changed = threading.Condition()
        self._waiting: dict[str, deque[Alert]] = {}
        """A receiver stays here while a thread is sending to it."""
        self._turns: deque[str] = deque()
        self._threads = 0
        self._awaited = False

    def post(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            with self._changed:
                dropped = self._add(alert)
            if dropped:
                _complain(dropped, Message("alert.backlog"))

    def wait(self, timeout: float) -> None:
        """Until all is sent. Alerts that were given up on once are not waited for again."""
        with self._changed:
            if not self._awaited or self._changed.wait_for(lambda: not self._waiting, timeout):
                return
            self._awaited = False
            receivers = sorted({label(receiver) for receiver in self._waiting})
        log.error(Message("alert.unsent", receivers=receivers, seconds=round(timeout)))

    def _add(self, alert: Alert) -> Alert | None:
        """Returns the alert that there was no room for, if any."""
        self._awaited = True
        if (queue := self._waiting.get(alert.receiver)) is not None:
            queue.append(alert)
            return queue.popleft() if len(queue) > MAX_FOR_ONE else None
        if len(self._waiting) >= MAX_RECEIVERS:
            return alert
        if self._threads < MAX_THREADS:
            try:
                threading.Thread(target=self._work, name="whenabouts-sender", daemon=True).start()
                self._threads += 1
            except RuntimeError:  # The system has no thread to give, or Python is exiting.
                if not self._threads:
                    return alert
        self._waiting[alert.receiver] = deque([alert])
        self._turns.append(alert.receiver)
        return None

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._turns:
                    self._threads -= 1
                    return
                receiver = self._turns.popleft()
                alert = self._waiting[receiver].popleft()
            self._send(alert)
            with self._changed:
                if self._waiting[receiver]:
                    self._turns.append(receiver)
                else:
                    del self._waiting[receiver]
                    self._changed.notify_all()

    def _send(self, alert: Alert) -> None:
        try:
            problem = send(alert.receiver, alert.topic, *compose(alert, self._language))
        except Exception as error:
            # Only its type: the text may quote the URL.
            problem = Message("alert.crashed", error=type(error).__name__)
        if problem:
            _complain(alert, problem)


def _complain(alert: Alert, problem: Message) -> None:
    job, receiver = alert.entry.job, label(alert.receiver)
    log.error(Message("alert.not_sent", job=job, receiver=receiver, problem=problem))
