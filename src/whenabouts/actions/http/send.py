"""Sending a request and judging the response."""

import http.client
import logging
import os
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.http.request import Request, build_request, shown_url
from whenabouts.actions.output import OUTPUT_LIMIT, Tail, as_field, as_output, error_text
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.secrets import hide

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


def _output(exchange: "Exchange", secrets: set[str]) -> str | None:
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


class Exchange(threading.Thread):
    def __init__(self, request: Request, seconds: float | None) -> None:
        super().__init__(name="whenabouts-http", daemon=True)
        self.status: int | None = None
        self.location: str | None = None
        # More than is kept, so that a secret which straddles the cut can still be recognised.
        self.tail = Tail(2 * OUTPUT_LIMIT)
        self.error: BaseException | None = None
        self.complete = False
        self.over = threading.Event()
        self._request = request
        self._seconds = seconds
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()

    def run(self) -> None:
        try:
            self._converse()
            # A body without a length also seems to end when we cut it short.
            self.complete = not self.over.is_set()
        except BaseException as error:
            if not self.over.is_set():
                self.error = error
        finally:
            self.end()

    def end(self) -> None:
        """Hang up. Nothing more is sent once this returns."""
        with self._socket_lock:
            self.over.set()
            if self._socket is not None:
                with self._socket, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self._socket = None

    def adopt(self, connected: socket.socket) -> None:
        with self._socket_lock:
            if self.over.is_set():
                connected.close()
                raise ConnectionAbortedError
            # TLS takes over the original, so only a copy can still shut it down.
            self._socket = connected.dup()

    def _converse(self) -> None:
        request = self._request
        with _manager(request) as manager:
            response = manager.urlopen(
                request.method,
                request.url,
                body=request.body,
                headers=request.headers,
                redirect=False,
                retries=False,
                preload_content=False,
                # Later than the total limit: it only frees this thread from a silent connect.
                timeout=urllib3.Timeout(connect=self._seconds and self._seconds + 1, read=None),
            )
            # A body that cannot be unpacked does not undo the status.
            with response, suppress(urllib3.exceptions.DecodeError):
                self.status = response.status
                self.location = response.headers.get("Location")
                while not self.over.is_set() and (
                    chunk := response.read1(OUTPUT_LIMIT, decode_content=True)
                ):
                    self.tail.add(chunk)


class _Response(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """The library reads on past 100, but would take 102 or 103 for the final answer."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 102 <= status < 200 else status, reason


class _Connection(HTTPConnection):
    response_class = _Response

    def _new_conn(self) -> socket.socket:
        connected = super()._new_conn()
        exchange = threading.current_thread()
        assert isinstance(exchange, Exchange)
        exchange.adopt(connected)
        return connected


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


def _manager(request: Request) -> urllib3.PoolManager:
    options: dict[str, Any] = {}
    if request.url.startswith("https:"):
        options["ssl_context"] = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
    manager = (
        urllib3.ProxyManager(request.proxy, proxy_headers=request.proxy_headers, **options)
        if request.proxy
        else urllib3.PoolManager(**options)
    )
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}
    return manager


@lru_cache(maxsize=1)
def _tls(*trust_settings: str | None) -> ssl.SSLContext:
    """Loading the system's certificates is slow, so it is done anew only for other settings."""
    return ssl.create_default_context()


def _from_elsewhere(record: logging.LogRecord) -> bool:
    """urllib3 logs URLs, secrets and all. The host application's own use of it still logs."""
    return not isinstance(threading.current_thread(), Exchange)


for _module in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_module}").addFilter(_from_elsewhere)
