"""Requests to a monitor that expects them: a job's `ping`, and the scheduler's `heartbeat`.

They are not stored. A late one would tell of a state that is over, and a lost one makes the
monitor raise its alarm, which is the safe mistake.
"""

import os
from dataclasses import replace
from typing import NamedTuple

from whenabouts import log
from whenabouts.actions.http.request import build_request
from whenabouts.actions.http.send import RequestThread
from whenabouts.alerts.outbox import Outbox
from whenabouts.alerts.receivers import attempt_sending
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.pings import Signal, signal_url
from whenabouts.secrets import receiver_label

TIMEOUT = 5.0
TRIES = 3
MAX_PER_URL = 20


class Ping(NamedTuple):
    url: str
    signal: Signal
    job: str | None
    """None for a heartbeat."""
    env_file: str | None


class Pinger:
    def __init__(self, inline: bool) -> None:
        self._inline = inline
        self._outbox = Outbox(_send, MAX_PER_URL)

    def post(self, ping: Ping) -> None:
        # One variable may name a different URL in each file.
        if dropped := self._outbox.post(f"{ping.url} {ping.env_file}", ping):
            _log_not_sent(dropped, Message("alert.ping_backlog"))
        if self._inline:
            self.wait()

    def wait(self) -> None:
        if self._outbox.wait(TIMEOUT):
            log.error(Message("alert.pings_unsent", seconds=round(TIMEOUT)))


def _send(ping: Ping) -> None:
    if problem := attempt_sending(ping.url, ping.env_file, lambda: _request(ping)):
        _log_not_sent(ping, problem)


def _request(ping: Ping) -> Message | None:
    """Returns what went wrong, in words that quote no part of the URL."""
    try:
        request = build_request({"http": ping.url, "method": "GET"}, os.urandom(12).hex())
    except ScheduleError as error:
        is_bad_url = error.reason.key == "action.bad_url"
        return Message("alert.not_http") if is_bad_url else error.reason
    request = replace(request, url=signal_url(request.url, ping.signal))
    for _ in range(TRIES):
        thread = RequestThread(request, TIMEOUT, on_body=lambda _: None)
        thread.start()
        thread.finished.wait(TIMEOUT)
        thread.disconnect()
        if 0 < thread.status < 500:
            break
    if not thread.status:
        return Message("alert.unreachable")
    return None if thread.status < 300 else Message("alert.refused", status=thread.status)


def _log_not_sent(ping: Ping, problem: Message) -> None:
    receiver = receiver_label(ping.url)
    if ping.job is None:
        log.error(Message("alert.heartbeat_not_sent", receiver=receiver, problem=problem))
    else:
        log.error(Message("alert.ping_not_sent", job=ping.job, receiver=receiver, problem=problem))
