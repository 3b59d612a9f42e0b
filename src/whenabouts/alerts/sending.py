"""Sending alerts: from committed records, through the throttle, to the threads that send."""

import atexit
import threading
from collections import deque
from collections.abc import Iterable, Sequence

from whenabouts import log
from whenabouts.alerts.receivers import send
from whenabouts.clock import Clock
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event
from whenabouts.rules.alert_throttle import Throttle
from whenabouts.rules.alerts import Alert, compose, output_tail, topic_of
from whenabouts.rules.instants import SECOND
from whenabouts.secrets import VARIABLE, receiver_label
from whenabouts.variables import read_env_file, using_variables

TIMEOUT = 10.0
"""Seconds that a stopping process waits for receivers."""
MAX_THREADS = 64
MAX_PER_RECEIVER = 200
MAX_RECEIVERS = 10_000


class AlertSender:
    """Turns records into alerts, and sends the held ones when they are due."""

    def __init__(self, clock: Clock, language: str, inline: bool) -> None:
        """With `inline`, calls wait for the sending, and the clock's owner calls `send_due`."""
        self._clock = clock
        self._inline = inline
        self._throttle = Throttle()
        self._outbox = Outbox(language)
        self._changed = threading.Condition()
        self._has_timer = False

    def submit(self, events: Sequence[Event]) -> None:
        with self._changed:
            now, planned = self._clock.monotonic(), self._throttle.next_due()
            for event in events:
                if topic := topic_of(event.entry, event.policy.notify_on):
                    entry = event.entry._replace(output=output_tail(event.entry.output))
                    for receiver in event.policy.notify:
                        alert = Alert(receiver, topic, entry, env_file=event.policy.env_file)
                        self._outbox.post(self._throttle.admit(alert, now))
            if not self._inline and self._throttle.next_due() != planned:
                self._wake_timer()
        if self._inline:
            self._outbox.wait(TIMEOUT)

    def send_due(self) -> int | None:
        """Returns how long it is until this should be called again."""
        with self._changed:
            now = self._clock.monotonic()
            self._outbox.post(self._throttle.release(now))
            due = self._throttle.next_due()
        if self._inline:
            self._outbox.wait(TIMEOUT)
        return None if due is None else due - now

    def flush(self) -> None:
        with self._changed:
            self._outbox.post(self._throttle.release_all(self._clock.monotonic()))
            self._changed.notify()
        self._outbox.wait(TIMEOUT)

    def cancel_exit_flush(self) -> None:
        """In a forked child, which must not send its parent's alerts as it exits."""
        atexit.unregister(self.flush)

    def _wake_timer(self) -> None:
        if not self._has_timer:
            threading.Thread(target=self._run_timer, name="whenabouts-alerts", daemon=True).start()
            self._has_timer = True
            atexit.register(self.flush)  # For a program that never closes its scheduler.
        self._changed.notify()

    def _run_timer(self) -> None:
        with self._changed:
            while (delay := self.send_due()) is not None:
                self._changed.wait(delay / SECOND)
            self._has_timer = False
            atexit.unregister(self.flush)


class Outbox:
    """Alerts waiting to be sent. A receiver gets its own in order, on one thread at a time."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._changed = threading.Condition()
        self._waiting: dict[str, deque[Alert]] = {}
        """A receiver stays here while a thread is sending to it."""
        self._ready: deque[str] = deque()
        self._threads = 0
        self._posted_since_timeout = False

    def post(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            with self._changed:
                dropped = self._add(alert)
            if dropped:
                _log_not_sent(dropped, Message("alert.backlog"))

    def wait(self, timeout: float) -> None:
        """Until all is sent. After a timeout, it waits again only if more has been posted."""
        with self._changed:
            if not self._posted_since_timeout or self._changed.wait_for(
                lambda: not self._waiting, timeout
            ):
                return
            self._posted_since_timeout = False
            receivers = sorted({receiver_label(receiver) for receiver in self._waiting})
        log.error(Message("alert.unsent", receivers=receivers, seconds=round(timeout)))

    def _add(self, alert: Alert) -> Alert | None:
        """Returns the alert that there was no room for, if any."""
        self._posted_since_timeout = True
        if (queue := self._waiting.get(alert.receiver)) is not None:
            queue.append(alert)
            return queue.popleft() if len(queue) > MAX_PER_RECEIVER else None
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
        self._ready.append(alert.receiver)
        return None

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._ready:
                    self._threads -= 1
                    return
                receiver = self._ready.popleft()
                alert = self._waiting[receiver].popleft()
            self._send(alert)
            with self._changed:
                if self._waiting[receiver]:
                    self._ready.append(receiver)
                else:
                    del self._waiting[receiver]
                    self._changed.notify_all()

    def _send(self, alert: Alert) -> None:
        try:
            # A receiver that names no variable can still hear that the file is missing.
            env_file = alert.env_file if VARIABLE.search(alert.receiver) else None
            with using_variables(read_env_file(env_file)):
                problem = send(alert.receiver, alert.topic, *compose(alert, self._language))
        except ScheduleError as error:
            problem = error.context or error.reason
        except Exception as error:
            # Only its type: the text may quote the URL.
            problem = Message("alert.crashed", error=type(error).__name__)
        if problem:
            _log_not_sent(alert, problem)


def _log_not_sent(alert: Alert, problem: Message) -> None:
    job, receiver = alert.entry.job, receiver_label(alert.receiver)
    log.error(Message("alert.not_sent", job=job, receiver=receiver, problem=problem))
