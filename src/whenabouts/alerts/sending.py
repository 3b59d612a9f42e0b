"""Turning committed records into alerts, and sending held ones when their time comes."""

import atexit
import threading
from collections.abc import Sequence

from whenabouts.alerts.outbox import Outbox
from whenabouts.clock import Clock
from whenabouts.persistence.unit_of_work import Event
from whenabouts.rules.alert_throttle import Throttle
from whenabouts.rules.alerts import Alert, output_tail, topic_of
from whenabouts.rules.instants import SECOND

TIMEOUT = 10.0
"""Seconds that a stopping process waits for receivers."""


class Alerts:
    def __init__(self, clock: Clock, language: str, inline: bool) -> None:
        """With `inline`, calls wait for the sending, and the clock's owner calls `send_due`."""
        self._clock = clock
        self._inline = inline
        self._throttle = Throttle()
        self._outbox = Outbox(language)
        self._changed = threading.Condition()
        self._has_timer = False

    def take(self, events: Sequence[Event]) -> None:
        with self._changed:
            now, planned = self._clock.monotonic(), self._throttle.next_look()
            for event in events:
                if topic := topic_of(event.entry, event.policy.notify_on):
                    entry = event.entry._replace(output=output_tail(event.entry.output))
                    for receiver in event.policy.notify:
                        self._outbox.post(self._throttle.admit(Alert(receiver, topic, entry), now))
            if not self._inline and self._throttle.next_look() != planned:
                self._wake_timer()
        if self._inline:
            self._outbox.wait(TIMEOUT)

    def send_due(self) -> int | None:
        """Returns how long it is until this should be called again."""
        with self._changed:
            now = self._clock.monotonic()
            self._outbox.post(self._throttle.release(now))
            look = self._throttle.next_look()
        if self._inline:
            self._outbox.wait(TIMEOUT)
        return None if look is None else look - now

    def flush(self) -> None:
        with self._changed:
            self._outbox.post(self._throttle.release_all(self._clock.monotonic()))
            self._changed.notify()
        self._outbox.wait(TIMEOUT)

    def disown(self) -> None:
        """In a forked child, which must not send its parent's alerts as it exits."""
        atexit.unregister(self.flush)

    def _wake_timer(self) -> None:
        if not self._has_timer:
            threading.Thread(target=self._keep_time, name="whenabouts-alerts", daemon=True).start()
            self._has_timer = True
            atexit.register(self.flush)  # For a program that never closes its scheduler.
        self._changed.notify()

    def _keep_time(self) -> None:
        with self._changed:
            while (pause := self.send_due()) is not None:
                self._changed.wait(pause / SECOND)
            self._has_timer = False
            atexit.unregister(self.flush)
