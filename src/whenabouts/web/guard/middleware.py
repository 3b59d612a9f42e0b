"""What every request goes through before a handler sees it."""

from contextlib import suppress

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from whenabouts.messages import Message, current_language, use_language
from whenabouts.scheduler import Scheduler
from whenabouts.web.faults import HttpError, fault_response
from whenabouts.web.guard.body import read_body
from whenabouts.web.guard.language import language_cookie, language_of
from whenabouts.web.guard.token import Key, ask_for_token
from whenabouts.web.health import Health
from whenabouts.web.places import address_without_token, is_for_programs, own_path, query_without

# Handlers share the interpreter with the jobs, and a host's threads with its own pages.
MAX_AT_ONCE = 6
LONGEST_QUEUEING = 20

_READING = ("GET", "HEAD")
_FOR_SIGNING_IN = ("/static/app.css", "/static/icon.svg")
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
    def __init__(self, app: ASGIApp, scheduler: Scheduler, token: str) -> None:
        self._app = app
        self._scheduler = scheduler
        self._key = Key(token)
        self._health = Health(scheduler)
        self._language = current_language()
        self._turns = anyio.Semaphore(MAX_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = {"scheduler": self._scheduler, "form": {}, "json": {}}
        root = scope.get("root_path", "").rstrip("/")
        request = Request({**scope, "state": state, "whenabouts.root": root}, receive)
        if "token" in request.query_params:
            # The server writes its access log from the scope that it gave us.
            scope["query_string"] = query_without(request, "token").encode()
        request.state.language = language_of(request, self._language)
        send = _adding_headers(send, language_cookie(request))
        with use_language(request.state.language), suppress(ClientDisconnect):
            try:
                response = await self._screen(request) or await self._handle(request, send)
            except HttpError as refusal:
                response = fault_response(request, refusal)
            if response:
                await response(request.scope, receive, send)
        return None

    async def _screen(self, request: Request) -> Response | None:
        """The answer to a request that is not for the handlers."""
        path, reads = own_path(request), request.method in _READING
        if reads and path == "/healthz":
            return await self._health.response()
        if reads and path in _FOR_SIGNING_IN:
            return None
        if not reads and _is_cross_site(request):
            raise HttpError(403, Message("api.cross_site"))
        if reads and "token" in request.query_params and not is_for_programs(request):
            token = request.query_params["token"]
            return self._key.sign_in(request, token, address_without_token(request))
        if path == "/sign-in":
            await read_body(request)
            token, target = (request.state.form.get(name, [""])[0] for name in ("token", "next"))
            return self._key.sign_in(request, token, target)
        if not self._key.admits(request):
            return ask_for_token(request)
        if "\0" in path or any("\0" in value for _, value in request.query_params.multi_items()):
            raise HttpError(400, Message("api.null_character"))
        await read_body(request)
        return None

    async def _handle(self, request: Request, send: Send) -> Response | None:
        """Takes a turn, and gives it back once the answer is made: a slow reader holds none."""
        with anyio.move_on_after(LONGEST_QUEUEING) as waiting:
            await self._turns.acquire()
        if waiting.cancelled_caught:
            raise HttpError(503, Message("api.busy"))
        held = [self._turns]

        async def give_back_and_send(event: Event) -> None:
            if held:
                held.pop().release()
            await send(event)

        try:
            await self._app(request.scope, request.receive, give_back_and_send)
        finally:
            if held:
                held.pop().release()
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
