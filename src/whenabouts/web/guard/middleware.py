"""What every request goes through before a handler sees it."""

from contextlib import ExitStack, suppress
from functools import partial

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from whenabouts.messages import Message, advise_commands, current_language, use_language
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade
from whenabouts.web.errors import HttpError, error_response
from whenabouts.web.guard.body import read_body
from whenabouts.web.guard.language import language_cookie, language_of
from whenabouts.web.guard.repeats import SentForms
from whenabouts.web.guard.token import Authenticator, ask_for_token, sign_out
from whenabouts.web.monitoring import HealthCheck
from whenabouts.web.requests import (
    address_without_token,
    field,
    is_for_programs,
    own_path,
    query_without,
)

# Kept low, since handlers take CPU from the jobs, and threads from an app that mounts this one.
MAX_AT_ONCE = 6
QUEUE_TIMEOUT = 20

_READ_METHODS = ("GET", "HEAD")
_SIGN_IN_ASSETS = ("/static/app.css", "/static/icon.svg", "/static/theme.js")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer` our own forms would be sent with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, scheduler: Scheduler, token: str | None) -> None:
        self._app = app
        self._scheduler = scheduler
        self._auth = None if token is None else Authenticator(token)
        self._health = HealthCheck(Facade(scheduler))
        self._language = current_language()
        self._forms = SentForms()
        self._permits = anyio.Semaphore(MAX_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = {"scheduler": self._scheduler, "form": {}, "json": {}}
        root = scope.get("root_path", "").rstrip("/")
        request = Request({**scope, "state": state, "whenabouts.root": root}, receive)
        if "token" in request.query_params:
            # Keeps the token out of the server's access log, which is written from this scope.
            scope["query_string"] = query_without(request, "token").encode()
        language = language_of(request, self._language)
        send = _adding_headers(send, language_cookie(request))
        with use_language(language), advise_commands(), suppress(ClientDisconnect):
            try:
                response = await self._intercept(request)
                if response is None:
                    return await self._forms.answer(request, partial(self._handle, request), send)
            except HttpError as error:
                response = error_response(request, error)
            await response(request.scope, receive, send)
        return None

    async def _intercept(self, request: Request) -> Response | None:
        """The guard's own response, or None to pass the request on to its handler."""
        path, reads = own_path(request), request.method in _READ_METHODS
        if reads and path == "/healthz":
            return await self._health.response()
        if reads and path in _SIGN_IN_ASSETS:
            return None
        if self._auth and (response := await _check_token(self._auth, request)):
            return response
        if "\0" in path or any("\0" in value for _, value in request.query_params.multi_items()):
            raise HttpError(400, Message("api.null_character"))
        await read_body(request)
        return None

    async def _handle(self, request: Request, send: Send) -> None:
        """The permit is released when the response starts, so a slow reader holds none."""
        with anyio.move_on_after(QUEUE_TIMEOUT) as waiting:
            await self._permits.acquire()
        if waiting.cancelled_caught:
            raise HttpError(503, Message("api.busy"))
        with ExitStack() as permit:
            permit.callback(self._permits.release)

            async def release_and_send(event: Event) -> None:
                permit.close()
                await send(event)

            await self._app(request.scope, request.receive, release_and_send)


async def _check_token(auth: Authenticator, request: Request) -> Response | None:
    """None if the request may go on."""
    path, reads = own_path(request), request.method in _READ_METHODS
    if not reads and _is_cross_site(request):
        raise HttpError(403, Message("api.cross_site"))
    if reads and "token" in request.query_params and not is_for_programs(request):
        token = request.query_params["token"]
        return auth.sign_in(request, token, address_without_token(request))
    if path == "/sign-out" and not reads:
        return sign_out(request)
    if path == "/sign-in" and reads:
        return auth.sign_in(request, "", request.query_params.get("next", ""))
    if path == "/sign-in":
        await read_body(request)
        return auth.sign_in(request, field(request, "token"), field(request, "next"))
    if not auth.is_signed_in(request):
        return ask_for_token(request)
    return None


def _is_cross_site(request: Request) -> bool:
    """Another port of this host counts as another site. A program sends neither header."""
    # A page cannot forge this one, and it stays true behind a proxy that rewrites `Host`.
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin, host = request.headers.get("origin"), request.headers.get("host", "").lower()
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")


def _adding_headers(send: Send, cookie: str | None) -> Send:
    async def add_and_send(event: Event) -> None:
        if event["type"] == "http.response.start":
            headers = MutableHeaders(scope=event)
            headers.update(_HEADERS)
            if cookie:
                headers.append("Set-Cookie", cookie)
        await send(event)

    return add_and_send
