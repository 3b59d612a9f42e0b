"""The token: where it comes from, how a request presents it, and the page that asks for it."""

import hashlib
import hmac
import os
import re
import secrets
from urllib.parse import unquote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.web.errors import HttpError, error_response
from whenabouts.web.pages.render import templates
from whenabouts.web.requests import address_without_token, is_for_programs, prefix

_COOKIE_MAX_AGE = 30 * 24 * 3600


def choose_token(given: str | None) -> tuple[str, bool]:
    """The token, and whether it was made just now."""
    if given is None:
        given = os.getenv("WHENABOUTS_TOKEN", "").strip()
        if not given:
            return secrets.token_urlsafe(24), True
    # Only printable ASCII can be sent in a header.
    if not isinstance(given, str) or not re.fullmatch(r"[ -~]+", given.strip()):
        raise ScheduleError(Message("api.bad_token"))
    return given.strip(), False


class Authenticator:
    def __init__(self, token: str) -> None:
        self._token = token
        # Browsers send a cookie to every port of a host, so it does not hold the token itself.
        self._cookie = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()

    def is_token(self, text: str) -> bool:
        return _secrets_match(text.strip(), self._token)

    def is_signed_in(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(token)
        return _secrets_match(request.cookies.get(_cookie_name(request), ""), self._cookie)

    def sign_in(self, request: Request, token: str, target: str) -> Response:
        if not _is_on_this_site(request, target):
            target = f"{prefix(request)}/"
        if not (self.is_token(token) or self.is_token(_token_in_link(token))):
            # A link from before a restart should not lock out a browser that has the new token.
            if self.is_signed_in(request):
                return RedirectResponse(target, 303)
            return ask_for_token(request, target, was_wrong=bool(token))
        response = RedirectResponse(target, 303)
        response.set_cookie(
            _cookie_name(request),
            self._cookie,
            max_age=_COOKIE_MAX_AGE,
            path=prefix(request) or "/",
            secure=request.scope.get("scheme") == "https",
            httponly=True,
            samesite="lax",
        )
        return response


def ask_for_token(request: Request, target: str | None = None, was_wrong: bool = False) -> Response:
    if is_for_programs(request):
        response = error_response(request, HttpError(401, Message("api.needs_token")))
    else:
        if target is None:
            target = address_without_token(request)  # A form is sent to its own page.
        # Its own `lang` would undo a choice that is made on this page.
        kept = re.sub(r"[?&]lang=\w*$", "", target)
        page = templates.get_template("sign_in.html").render(
            language=current_language(),
            language_url=lambda code: (
                f"{prefix(request)}/sign-in?{urlencode({'next': kept, 'lang': code})}"
            ),
            prefix=prefix(request),
            target=target,
            was_wrong=was_wrong,
        )
        response = HTMLResponse(page, 401)
    response.headers["WWW-Authenticate"] = 'Bearer realm="whenabouts"'
    return response


def sign_out(request: Request) -> Response:
    response = RedirectResponse(f"{prefix(request)}/", 303)
    response.delete_cookie(_cookie_name(request), prefix(request) or "/")
    return response


def _token_in_link(text: str) -> str:
    found = re.search(r"[?&]token=([^&#\s]+)", text)
    return unquote(found[1]) if found else ""


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, so each site has its own name."""
    site = f"{request.headers.get('host', '')}{prefix(request)}"
    return f"whenabouts_{hashlib.sha256(site.encode()).hexdigest()[:12]}"


def _is_on_this_site(request: Request, target: str) -> bool:
    return bool(re.fullmatch(re.escape(prefix(request)) + r"/(?![/\\])[!-~]*", target))


def _secrets_match(one: str, other: str) -> bool:
    """Hashed first, so that the time taken does not reveal even a length."""
    digests = [hashlib.sha256(text.encode(errors="replace")).digest() for text in (one, other)]
    return hmac.compare_digest(*digests)
