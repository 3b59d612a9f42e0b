"""Passing committed records to the log, alerts and listeners. Listeners get their own thread."""

import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from whenabouts import log
from whenabouts.alerts.log_lines import log_events
from whenabouts.messages import Message, current_language
from whenabouts.persistence.alerts import alerts_of
from whenabouts.persistence.history import entry_record
from whenabouts.persistence.unit_of_work import Event, StoreHandle
from whenabouts.records import Record
from whenabouts.rules.alerts import Alert
from whenabouts.rules.pings import Signal, signal_of
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import PauseReason

if TYPE_CHECKING:
    from whenabouts.alerts.pings import Pinger
    from whenabouts.alerts.sending import AlertSender

ReportListener = Callable[[Record], object]

_MAX_WAITING = 100_000
_EXIT_TIMEOUT = 10.0


class Reports:
    def __init__(self, await_result: Callable[[Awaitable[object]], object]) -> None:
        self.listeners: list[ReportListener] = []
        self.inline = False
        """Deliver before `publish` returns, as a fake clock needs."""
        self._await_result = await_result
        self._waiting: deque[Event] = deque()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._alerts: AlertSender | None = None
        self._pinger: Pinger | None = None
        # Alerts are written on other threads, which do not see a command's language.
        self._language = current_language()

    def publish(self, handle: StoreHandle, events: Sequence[Event]) -> None:
        log_events(events, handle.forecast_context())
        if alerts := [alert for event in events for alert in event.alerts]:
            self._submit(handle, alerts, are_stored=True)
        for event in events:
            if event.policy.ping and event.final:
                # A job that cannot be read has no state to give.
                signal = signal_of(
                    event.entry, event.job.reason if event.job else PauseReason.CORRUPT
                )
                self.ping(event.policy.ping, signal, event.entry.job, event.policy.env_file)
        if not self.listeners:
            return
        finals = [Event(event.entry, event.policy, True) for event in events if event.final]
        if self.inline:
            for event in finals:
                self._deliver(event)
        elif len(self._waiting) > _MAX_WAITING:
            log.error(Message("log.reports_dropped", count=len(finals)))
        elif finals:
            self._enqueue(finals)

    def send_due_alerts(self) -> int | None:
        """For a fake clock. Returns how long it is until more may be due."""
        return self._alerts.send_due() if self._alerts else None

    def flush(self, has_time: Callable[[], bool] = lambda: False) -> None:
        """Wait for the listeners: briefly, or while `has_time` and their backlog shrinks."""
        if self._alerts:
            self._alerts.close()
        if self._pinger:
            self._pinger.wait()
        thread = self._thread
        while thread and thread.is_alive() and thread is not threading.current_thread():
            backlog = len(self._waiting)
            thread.join(_EXIT_TIMEOUT)
            if thread.is_alive() and not (has_time() and len(self._waiting) < backlog):
                log.warn(Message("log.reports_left", count=len(self._waiting) + 1))
                return

    def after_fork(self) -> None:
        """The thread and its backlog are the parent's."""
        self._thread, self._waiting, self._lock = None, deque(), threading.Lock()
        self._pinger = None
        if self._alerts:
            self._alerts.cancel_exit_flush()
            self._alerts = None

    def alert(self, handle: StoreHandle, events: Sequence[Event]) -> None:
        """Tell the jobs' receivers of what has no record, and neither the log nor the listeners."""
        for event in events:
            if alerts := alerts_of(event.entry, event.policy, handle.clock.now()):
                self._submit(handle, alerts, are_stored=False)

    def take_over_alerts(self, handle: StoreHandle, queues: Sequence[str]) -> bool:
        """Send some of what stopped or dead processes left. False if there was nothing."""
        if alerts := handle.alerts.take_over(queues):
            self._submit(handle, alerts, are_stored=True)
        return bool(alerts)

    def ping(
        self, url: str, signal: Signal, job: str | None = None, env_file: str | None = None
    ) -> None:
        from whenabouts.alerts.pings import Ping, Pinger

        with self._lock:
            pinger = self._pinger = self._pinger or Pinger(self.inline)
        pinger.post(Ping(url, signal, job, env_file))

    def ping_start(self, job: str, policy: Policy) -> None:
        if policy.ping:
            self.ping(policy.ping, Signal.START, job, policy.env_file)

    def _submit(self, handle: StoreHandle, alerts: Sequence[Alert], are_stored: bool) -> None:
        try:
            from whenabouts.alerts.sending import AlertSender

            with self._lock:
                if self._alerts is None or self._alerts.is_closed:
                    self._alerts = AlertSender(handle, self._language, self.inline)
            self._alerts.submit(alerts, are_stored)
        except Exception as error:
            log.error(Message("log.report_failed", job=alerts[0].entry.job), exc_info=error)

    def _enqueue(self, events: list[Event]) -> None:
        with self._lock:
            self._waiting += events
            if self._thread is None:
                name = "whenabouts-reports"
                self._thread = threading.Thread(target=self._drain, name=name, daemon=True)
                self._thread.start()

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                event = self._waiting.popleft()
            self._deliver(event)

    def _deliver(self, event: Event) -> None:
        record = entry_record(event.entry)
        for listener in list(self.listeners):
            try:
                if isinstance(result := listener(record), Awaitable):
                    self._await_result(result)
            except BaseException as error:
                log.error(Message("log.report_failed", job=record.job), exc_info=error)
