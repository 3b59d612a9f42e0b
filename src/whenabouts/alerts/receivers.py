"""Checking a receiver's URL and sending to it, through Apprise, which is imported on first use."""

import logging
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.alerts import Topic
from whenabouts.secrets import capture_library_logs, expand, receiver_label

if TYPE_CHECKING:
    from apprise import Apprise

_NOTIFY_TYPES = {
    Topic.FAILURE: "failure",
    Topic.HALTED: "failure",
    Topic.OVERRUN: "failure",
    Topic.MISSED: "warning",
    Topic.OUTPUT: "info",
    Topic.SUCCESS: "success",
}
_REDIRECTS_THAT_KEEP_THE_BODY = (307, 308)
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")


def problem_with(receiver: str) -> Message | None:
    """Why the URL is unusable, apart from an unset variable. Nothing is sent."""
    try:
        with capture_library_logs():
            _new_client(receiver)
    except ScheduleError as error:
        if error.reason.key != "action.unset_variable":
            return Message(
                "alert.unusable", receiver=receiver_label(receiver), problem=error.reason
            )
    return None


def send(receiver: str, topic: Topic, title: str, body: str) -> Message | None:
    """Returns what went wrong, if anything did."""
    # After most redirects the request would be repeated without its body, and seem to succeed.
    for follow_redirects in (False, True):
        with capture_library_logs() as records:
            try:
                client = _kept_client(receiver, expand(receiver), follow_redirects)
            except ScheduleError as error:
                return error.reason
            if client.notify(body, title, notify_type=_NOTIFY_TYPES[topic], body_format="text"):
                return None
        status = _status_in(records)
        if status not in _REDIRECTS_THAT_KEEP_THE_BODY:
            break
    if status is None:
        return Message("alert.unreachable")
    return Message("alert.redirected" if 300 <= status < 400 else "alert.refused", status=status)


def _status_in(records: list[logging.LogRecord]) -> int | None:
    for record in records:
        if record.levelno >= logging.WARNING and (status := _STATUS.search(record.getMessage())):
            return int(status[1])
    return None


@lru_cache(maxsize=1024)
def _kept_client(receiver: str, _expanded: str, follow_redirects: bool) -> "Apprise":
    """A client paces its own requests, so it is kept until the receiver's variables change."""
    return _new_client(receiver, follow_redirects)


def _new_client(receiver: str, follow_redirects: bool = False) -> "Apprise":
    try:
        import apprise
    except ImportError:
        raise ScheduleError(Message("alert.no_apprise")) from None
    # With either of these on, it sends from a small shared pool. Stuck receivers would fill that,
    # and its threads hold up the interpreter's exit. Each service still has socket timeouts.
    try:
        asset = apprise.AppriseAsset(
            async_mode=False, http_redirects=follow_redirects, service_timeout=0
        )
    except AttributeError:  # An older Apprise, which has no such timeout.
        asset = apprise.AppriseAsset(async_mode=False, http_redirects=follow_redirects)
    client = apprise.Apprise(asset=asset)
    url = expand(receiver).strip()
    try:
        known = client.add(url)
    except Exception:  # Each service parses its own URLs, and some raise on a bad one.
        known = False
    if not known or not len(client):
        raise ScheduleError(Message("alert.unknown_url"))
    return client
