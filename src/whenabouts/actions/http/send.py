"""Sending a request, and turning the response into a result."""

import http.client
import os
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.http.request import PreparedRequest, build_request, shown_url
from whenabouts.actions.live import LiveOutput
from whenabouts.actions.output import as_field, error_text
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.output import OUTPUT_LIMIT
from whenabouts.rules.statuses import Outcome
from whenabouts.secrets import capture_library_logs, hide


def send_request(
    action: Mapping[str, Any], attempt: Attempt, seconds: float | None
) -> ActionResult:
    """`seconds` limits the whole request, from the name look-up to the body's last byte."""
    try:
        request = build_request(action, attempt.key)
    except ScheduleError as error:
        return ActionResult(Outcome.FAILED, error.reason)
    output = LiveOutput(attempt, request.secrets)
    thread = RequestThread(request, seconds, output.add_bytes)
    attempt.on_cancel(thread.disconnect)
    try:
        thread.start()
        in_time = thread.finished.wait(seconds)
    finally:
        attempt.on_cancel(None)
        thread.disconnect()

    if thread.complete:
        return _response_result(thread, request.secrets)
    # A body that broke off may end in half a secret, which nothing could recognise.
    output.drop_unfinished()
    url = shown_url(action)
    if not in_time:
        message = Message("action.http_timeout", url=url, seconds=f"{seconds:g}")
        return ActionResult(Outcome.TIMED_OUT, message)
    if thread.error is None:
        return CANCELLED
    cause = as_field(hide(error_text(_root_cause(thread.error)), request.secrets))
    return ActionResult(Outcome.FAILED, Message("action.http_failed", url=url, error=cause))


def _response_result(thread: "RequestThread", secrets: set[str]) -> ActionResult:
    code = thread.status
    status = f"{code} {http.client.responses.get(code, '')}".strip()
    if 200 <= code < 300:
        return ActionResult(Outcome.SUCCEEDED, Message("action.http_ok", status=status))
    if 300 <= code < 400 and thread.location:
        location = as_field(hide(thread.location, secrets))
        message = Message("action.http_redirect", status=status, location=location)
    else:
        message = Message("action.http_status", status=status)
    return ActionResult(Outcome.FAILED, message)


def _root_cause(error: BaseException) -> BaseException:
    """The system's own error, which is clearer than those that urllib3 wraps it in."""
    for inner in (error.__cause__, *error.args):
        if isinstance(inner, BaseException):
            return _root_cause(inner)
    return error


class RequestThread(threading.Thread):
    """Makes one request, so that the worker that waits for it can give up at any moment.

    Socket timeouts limit each read and not the whole, and nothing can interrupt a name look-up.
    """

    def __init__(
        self, request: PreparedRequest, seconds: float | None, on_body: Callable[[bytes], None]
    ) -> None:
        super().__init__(name="whenabouts-http", daemon=True)
        self.status = 0
        self.location: str | None = None
        self._on_body = on_body
        self.error: BaseException | None = None
        self.complete = False
        self.finished = threading.Event()
        self._request = request
        self._seconds = seconds
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()

    def run(self) -> None:
        try:
            self._send()
            # A body without a length also seems to end when we cut it short.
            self.complete = not self.finished.is_set()
        except BaseException as error:
            if not self.finished.is_set():
                self.error = error
        finally:
            self.disconnect()

    def disconnect(self) -> None:
        """Nothing more is sent once this returns."""
        with self._socket_lock:
            self.finished.set()
            if self._socket is not None:
                with self._socket, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
                self._socket = None

    def watch_socket(self, connected: socket.socket) -> None:
        """Keep a copy for `disconnect`, or refuse a connection that was made too late."""
        with self._socket_lock:
            if self.finished.is_set():
                raise ConnectionAbortedError
            if self._socket is None:
                # TLS takes over the original, so only a copy can still shut it down.
                self._socket = connected.dup()

    def _send(self) -> None:
        request = self._request
        # Longer than the total limit: it only ends this thread if the host never answers.
        connect_timeout = self._seconds + 1 if self._seconds else None
        with capture_library_logs(), _manager(request) as manager:
            response = manager.urlopen(
                request.method,
                request.url,
                body=request.body,
                headers=request.headers,
                redirect=False,
                retries=False,
                preload_content=False,
                timeout=urllib3.Timeout(connect=connect_timeout, read=None),
            )
            # A body that cannot be decompressed does not change the outcome.
            with response, suppress(urllib3.exceptions.DecodeError):
                self.status = response.status
                self.location = response.headers.get("Location")
                while not self.finished.is_set() and (
                    chunk := response.read1(OUTPUT_LIMIT, decode_content=True)
                ):
                    self._on_body(chunk)


class _FinalResponse(http.client.HTTPResponse):
    def begin(self) -> None:
        """Skips interim responses such as 103 Early Hints. The standard library skips only 100."""
        super().begin()
        while 102 <= self.status < 200:
            self.headers = None  # type: ignore[assignment]  # Or `begin` would read nothing more.
            super().begin()


class _HttpConnection(HTTPConnection):
    """Gives its socket to the `RequestThread` as soon as it has one, before any TLS handshake."""

    response_class = _FinalResponse

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "sock" and value is not None:
            thread = threading.current_thread()
            assert isinstance(thread, RequestThread)
            thread.watch_socket(value)


class _HttpsConnection(_HttpConnection, HTTPSConnection):
    pass


class _HttpPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _HttpConnection


class _HttpsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _HttpsConnection


def _manager(request: PreparedRequest) -> urllib3.PoolManager:
    options: dict[str, Any] = {}
    if request.url.startswith("https:"):
        options["ssl_context"] = _tls_context(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
    manager = (
        urllib3.ProxyManager(request.proxy, proxy_headers=request.proxy_headers, **options)
        if request.proxy
        else urllib3.PoolManager(**options)
    )
    manager.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
    return manager


@lru_cache(maxsize=1)
def _tls_context(*trust_settings: str | None) -> ssl.SSLContext:
    """Loading the system's certificates is slow, so the result is cached for these settings."""
    return ssl.create_default_context()
