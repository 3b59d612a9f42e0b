"""The `http` action: one request, which succeeds on a 2xx answer."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.exchange import Exchange
from whenabouts.actions.output import OUTPUT_LIMIT, as_field, as_output, error_text
from whenabouts.actions.request import build_request, shown_url
from whenabouts.actions.secrets import hide
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def send_request(
    action: Mapping[str, Any], attempt: Attempt, seconds: float | None
) -> ActionResult:
    """`seconds` limits the whole exchange, from the name look-up to the body's last byte."""
    try:
        request = build_request(action, attempt.key)
    except ScheduleError as error:
        return ActionResult("failed", error.reason)
    exchange = Exchange(request, seconds)
    attempt.on_cancel(exchange.end)
    try:
        exchange.start()
        in_time = exchange.over.wait(seconds)
    finally:
        attempt.on_cancel(None)
        exchange.end()

    if exchange.complete and exchange.status is not None:
        outcome, message = _judge(exchange.status, exchange.location, request.secrets)
        return ActionResult(outcome, message, _output(exchange, request.secrets))
    # A body that broke off may end in half a secret, which nothing could recognise.
    output = None if request.secrets else _output(exchange, set())
    url = shown_url(action)
    if not in_time:
        message = Message("action.http_timeout", url=url, seconds=f"{seconds:g}")
        return ActionResult("timed_out", message, output)
    if exchange.error is None:
        return CANCELLED._replace(output=output)
    cause = as_field(hide(error_text(_root_cause(exchange.error)), request.secrets))
    return ActionResult("failed", Message("action.http_failed", url=url, error=cause), output)


def _judge(code: int, location: str | None, secrets: set[str]) -> tuple[str, Message]:
    status = f"{code} {_PHRASES.get(code, '')}".strip()
    if 200 <= code < 300:
        return "succeeded", Message("action.http_ok", status=status)
    if 300 <= code < 400 and location:
        location = as_field(hide(location, secrets))
        return "failed", Message("action.http_redirect", status=status, location=location)
    return "failed", Message("action.http_status", status=status)


def _output(exchange: Exchange, secrets: set[str]) -> str | None:
    text = exchange.tail.text()
    start = len(text) - len(text.encode()[-OUTPUT_LIMIT:].decode("utf-8", "ignore"))
    return as_output(hide(text, secrets, start))


def _root_cause(error: BaseException) -> BaseException:
    """urllib3 wraps the system's plain words in the names of its own objects."""
    while inner := error.__cause__ or next(
        (argument for argument in error.args if isinstance(argument, BaseException)), None
    ):
        error = inner
    return error
