"""Sending stored alerts: through the throttle to their receivers, and again if that fails."""

import atexit
import threading
from collections.abc import Iterable
from heapq import heappop, heappush

from whenabouts import log
from whenabouts.alerts.outbox import Outbox
from whenabouts.alerts.receivers import attempt_sending, send
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.rules.alert_throttle import Throttle
from whenabouts.rules.alerts import Alert, retry_delay
from whenabouts.rules.instants import SECOND
from whenabouts.secrets import receiver_label

TIMEOUT = 10.0
"""Seconds that a stopping process waits for receivers."""
MAX_PER_RECEIVER = 200
_LAST_WRITE = 2.0
_SAVE_EVERY = SECOND // 4


class AlertSender:
    """Works from memory, so that it needs no store to send, and saves what changes as it goes."""

    def __init__(self, handle: StoreHandle, language: str, inline: bool) -> None:
        """With `inline`, calls wait for the sending, and the clock's owner calls `send_due`."""
        self._clock = handle.clock
        self._stored = handle.alerts
        self._language = language
        self._inline = inline
        self._changed = threading.Condition()
        self._throttle = Throttle(on_merge=self._note_merge)
        self._outbox = Outbox(self._send, MAX_PER_RECEIVER)
        self._unsent: dict[str, dict[str, Alert]] = {}
        """By receiver and key, oldest first: past the throttle, and not yet delivered."""
        self._retries: list[tuple[int, str, str]] = []
        """A heap of the time, the receiver and the key."""
        self._changes: dict[str, Alert | None] = {}
        self._renew_at = 0
        self._timer: threading.Thread | None = None
        self._closing = threading.Lock()
        self.is_closed = False

    def submit(self, alerts: Iterable[Alert], are_stored: bool) -> None:
        with self._changed:
            now = self._clock.monotonic()
            for alert in alerts:
                if not are_stored:
                    self._changes[alert.key] = alert
                # One that another process left may have been through its throttle.
                is_throttled = alert.tries or alert.jobs
                self._post([alert] if is_throttled else self._throttle.admit(alert, now))
            self._wake_timer()
        if self._inline:
            self._wait_for_receivers()

    def send_due(self) -> int | None:
        """Returns how long it is until this should be called again."""
        with self._changed:
            now = self._clock.monotonic()
            self._post(self._throttle.release(now))
            while self._retries and self._retries[0][0] <= now:
                _, receiver, key = heappop(self._retries)
                if alert := self._unsent.get(receiver, {}).get(key):
                    self._post([alert])
        if self._inline:
            self._wait_for_receivers()
        self._save()
        with self._changed:
            moments = [self._throttle.next_due(), *(at for at, _, _ in self._retries[:1])]
        return min((at - now for at in moments if at is not None), default=None)

    def close(self) -> None:
        """Send all that is held back, and leave what cannot be sent to the next process."""
        with self._closing:
            if self.is_closed:
                return
            with self._changed:
                self._post(self._throttle.release_all(self._clock.monotonic()))
            self._wait_for_receivers()
            with self._changed:
                self.is_closed, self._retries, timer = True, [], self._timer
                self._changed.notify()
            if timer:
                timer.join(_LAST_WRITE)  # It writes, since a store that hangs must not hold us.
            elif self._inline:
                self._save(release=True)

    def cancel_exit_flush(self) -> None:
        """In a forked child, which must not send its parent's alerts as it exits."""
        atexit.unregister(self.close)

    def _note_merge(self, replaced: Alert, summary: Alert) -> None:
        self._changes[replaced.key] = None
        self._changes[summary.key] = summary

    def _post(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            unsent = self._unsent.setdefault(alert.receiver, {})
            unsent[alert.key] = alert
            if len(unsent) > MAX_PER_RECEIVER:
                oldest = next(iter(unsent.values()))
                self._forget(oldest)
                log.error(
                    Message("alert.dropped", problem=Message("alert.backlog"), **_about(oldest))
                )
            left_out = self._outbox.post(alert.receiver, alert)
            if left_out and self._is_unsent(left_out):
                self._retry(left_out, Message("alert.backlog"))

    def _is_unsent(self, alert: Alert) -> bool:
        return not self.is_closed and alert.key in self._unsent.get(alert.receiver, ())

    def _send(self, alert: Alert) -> None:
        if not self._is_unsent(alert):
            return
        problem = attempt_sending(
            alert.receiver, alert.env_file, lambda: send(alert, self._language)
        )
        with self._changed:
            if self._is_unsent(alert):
                if problem:
                    self._retry(alert, problem)
                else:
                    self._forget(alert)
                self._changed.notify()

    def _retry(self, alert: Alert, problem: Message) -> None:
        alert = alert._replace(tries=alert.tries + 1)
        if (delay := retry_delay(alert, self._clock.now())) is None:
            self._forget(alert)
            log.error(Message("alert.dropped", problem=problem, **_about(alert)))
            return
        self._unsent[alert.receiver][alert.key] = self._changes[alert.key] = alert
        heappush(self._retries, (self._clock.monotonic() + delay, alert.receiver, alert.key))
        # A receiver that stays down gets a line for its oldest alert, not one for each.
        if alert.tries == 1 or alert.key == next(iter(self._unsent[alert.receiver])):
            log.error(Message("alert.not_sent", problem=problem, **_about(alert)))

    def _forget(self, alert: Alert) -> None:
        self._changes[alert.key] = None
        del self._unsent[alert.receiver][alert.key]
        if not self._unsent[alert.receiver]:
            del self._unsent[alert.receiver]

    def _save(self, release: bool = False) -> None:
        with self._changed:
            changes, self._changes = self._changes, {}
            now = self._clock.monotonic()
            renew = now >= self._renew_at and bool(self._unsent or self._throttle.holds_any())
            if now >= self._renew_at:
                self._renew_at = now + self._stored.lease // 3
        try:
            if changes or renew or release:
                self._stored.save(changes, renew, release)
        except StoreError:  # The coordinator reports a store that is down.
            with self._changed:
                self._changes, self._renew_at = changes | self._changes, 0

    def _wait_for_receivers(self) -> None:
        if behind := self._outbox.wait(TIMEOUT):
            receivers = sorted(set(map(receiver_label, behind)))
            log.error(Message("alert.unsent", receivers=receivers, seconds=round(TIMEOUT)))

    def _wake_timer(self) -> None:
        if not self._inline and self._timer is None:
            timer = threading.Thread(target=self._run_timer, name="whenabouts-alerts", daemon=True)
            timer.start()
            self._timer = timer
            atexit.register(self.close)  # For a program that never closes its scheduler.
        self._changed.notify()

    def _run_timer(self) -> None:
        while not self.is_closed:
            delay = self.send_due()
            with self._changed:
                # Changes gather meanwhile, so that a flood of alerts takes few writes.
                self._changed.wait_for(lambda: self.is_closed, _SAVE_EVERY / SECOND)
                if self.is_closed or self._changes:
                    continue
                if delay is None and not self._unsent and self._throttle.next_due() is None:
                    self._timer = None
                    atexit.unregister(self.close)
                    return
                self._changed.wait(min(delay or SECOND, SECOND, self._stored.lease // 6) / SECOND)
        self._save(release=True)
        atexit.unregister(self.close)


def _about(alert: Alert) -> dict[str, str]:
    return {"job": alert.entry.job, "receiver": receiver_label(alert.receiver)}
