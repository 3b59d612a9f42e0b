"""Checking a receiver's URL and sending to it, through Apprise, which is imported on first use."""

import logging
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.alerts import Alert, SizeLimits, Topic, compose_within
from whenabouts.secrets import VARIABLE, capture_library_logs, expand, receiver_label
from whenabouts.variables import read_env_file, using_variables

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


def attempt_sending(
    url: str, env_file: str | None, sending: Callable[[], Message | None]
) -> Message | None:
    """Call `sending` with the job's variables. Whatever it raises is returned as a problem."""
    try:
        # A receiver that names no variable can still hear that the file is missing.
        with using_variables(read_env_file(env_file if VARIABLE.search(url) else None)):
            return sending()
    except ScheduleError as error:
        return error.context or error.reason
    except Exception as error:
        # Only its type: the text may quote the URL.
        return Message("alert.crashed", error=type(error).__name__)


def send(alert: Alert, language: str) -> Message | None:
    """Returns what went wrong, if anything did."""
    receiver, topic = alert.receiver, alert.topic
    # After most redirects the request would be repeated without its body, and seem to succeed.
    for follow_redirects in (False, True):
        with capture_library_logs() as records:
            try:
                client = _kept_client(receiver, expand(receiver), follow_redirects)
            except ScheduleError as error:
                return error.reason
            title, body = compose_within(alert, language, _limits_of(client))
            if client.notify(body, title, notify_type=_NOTIFY_TYPES[topic], body_format="text"):
                return None
        status = _status_in(records)
        if status not in _REDIRECTS_THAT_KEEP_THE_BODY:
            break
    if status is None:
        return Message("alert.unreachable")
    return Message("alert.redirected" if 300 <= status < 400 else "alert.refused", status=status)


def _limits_of(client: "Apprise") -> SizeLimits:
    """The tightest of each, since one variable may hold several URLs."""
    services: list[Any] = list(client)
    return SizeLimits(
        body=min(service.body_maxlen for service in services),
        title=max(0, min(service.title_maxlen for service in services)),
        lines=min(filter(None, (service.body_max_line_count for service in services)), default=0),
        title_counts=any(service.overflow_amalgamate_title for service in services),
    )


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
