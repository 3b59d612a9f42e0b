"""Answering a Django request with an ASGI app, whether Django runs under WSGI or ASGI."""

import asyncio
import os
import threading
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from starlette.types import ASGIApp, Scope
from starlette.types import Message as Event

_lock = threading.Lock()


def call_app(app: ASGIApp, request: HttpRequest, extra_scope: dict[str, Any]) -> HttpResponse:
    headers = request.headers.items()
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "method": request.method,
        "scheme": request.scheme,
        "path": request.path,
        "query_string": request.META.get("QUERY_STRING", "").encode(errors="replace"),
        "headers": [(k.lower().encode(), v.encode("latin-1", "replace")) for k, v in headers],
        **extra_scope,
    }
    # The CSRF check has used up a multipart body. The app refuses one by its type, unread.
    body = b"--" if request.content_type == "multipart/form-data" else request.body
    with _lock:
        loop = _loop_of(os.getpid())
    start, *parts = asyncio.run_coroutine_threadsafe(_events(app, scope, body), loop).result()
    response = HttpResponse(b"".join(p.get("body", b"") for p in parts), status=start["status"])
    for name, value in start["headers"]:
        if name.lower() == b"set-cookie":
            response.cookies.load(value.decode("latin-1"))
        else:
            response[name.decode()] = value.decode("latin-1")
    return response


async def _events(app: ASGIApp, scope: Scope, body: bytes) -> list[Event]:
    incoming = asyncio.Queue[Event]()
    incoming.put_nowait({"type": "http.request", "body": body})
    sent: list[Event] = []

    async def send(event: Event) -> None:
        sent.append(event)

    await app(scope, incoming.get, send)
    return sent


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """The app's locks belong to one loop, while under WSGI each request would get a new one."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="whenabouts-dashboard", daemon=True).start()
    return loop
