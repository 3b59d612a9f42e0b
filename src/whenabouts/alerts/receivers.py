"""Apprise, imported on first use. Any part of a receiver's URL may be a secret."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.alerts import FAILURE, HALTED, MISSED, OUTPUT, SUCCESS
from whenabouts.secrets import expand

if TYPE_CHECKING:
    from apprise import Apprise

_TYPES = {
    FAILURE: "failure",
    HALTED: "failure",
    MISSED: "warning",
    OUTPUT: "info",
    SUCCESS: "success",
}
_SAFE_START = re.compile(r"\$\{\w+\}|[A-Za-z][A-Za-z0-9+]{0,19}://")
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")
# These quote URLs, paths or headers.
_TALKERS = (
    "apprise",
    "urllib3.connection",
    "urllib3.connectionpool",
    "urllib3.poolmanager",
    "urllib3.util.retry",
    "requests_oauthlib.oauth1_auth",
    "oauthlib.oauth1.rfc5849",
)
_overheard: ContextVar[list[logging.LogRecord] | None] = ContextVar("overheard", default=None)


def label(receiver: str) -> str:
    """As much of a URL as is safe to show: its scheme, or the name of its variable."""
    start = match[0] if (match := _SAFE_START.match(receiver)) else ""
    return start if start == receiver else f"{start}…"


def problem_with(receiver: str) -> Message | None:
    """Why nothing could be sent there. It contacts nobody, and leaves unset variables to others."""
    try:
        with _capture_logs():
            _open(receiver)
    except ScheduleError as error:
        if error.reason.key != "action.unset_variable":
            return Message("alert.unusable", receiver=label(receiver), problem=error.reason)
    return None


def send(receiver: str, topic: str, title: str, body: str) -> Message | None:
    """Returns what went wrong, if anything did."""
    with _capture_logs() as records:
        try:
            client = _open(receiver)
        except ScheduleError as error:
            return error.reason
        if client.notify(body, title, notify_type=_TYPES[topic], body_format="text"):
            return None
    for record in records:
        if record.levelno >= logging.WARNING and (status := _STATUS.search(record.getMessage())):
            return Message("alert.refused", status=int(status[1]))
    return Message("alert.unreachable")


def _open(receiver: str) -> "Apprise":
    try:
        import apprise
    except ImportError:
        raise ScheduleError(Message("alert.no_apprise")) from None
    # With either of these on, it sends from a small shared pool. Stuck receivers would fill that,
    # and its threads hold up the interpreter's exit. Each service still has socket timeouts.
    try:
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    except AttributeError:  # An older Apprise, which has no such timeout.
        asset = apprise.AppriseAsset(async_mode=False)
    client = apprise.Apprise(asset=asset)
    url = expand(receiver).strip()
    try:
        known = client.add(url)
    except Exception:  # Each service parses its own URLs, and some raise on a bad one.
        known = False
    if not known or not len(client):
        raise ScheduleError(Message("alert.unknown_url"))
    return client


@contextmanager
def _capture_logs() -> Iterator[list[logging.LogRecord]]:
    """Keeps what libraries log on our behalf from all handlers. The host's own use is untouched."""
    for name in _TALKERS:
        logging.getLogger(name).addFilter(_is_not_ours)
    records: list[logging.LogRecord] = []
    token = _overheard.set(records)
    try:
        yield records
    finally:
        _overheard.reset(token)


def _is_not_ours(record: logging.LogRecord) -> bool:
    if (records := _overheard.get()) is not None:
        records.append(record)
    return records is None
