"""The token: where it comes from, how a request shows it, and the page that asks for it."""

import hashlib
import hmac
import os
import re
import secrets
from html import escape

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.web.faults import HttpError, json_fault
from whenabouts.web.places import address_without_token, is_for_programs, prefix

_SIGNED_IN_FOR = 30 * 24 * 3600
_SIGN_IN_PAGE = """\
<!doctype html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title} · Whenabouts</title>
<link rel="icon" href="{prefix}/static/icon.svg">
<link rel="stylesheet" href="{prefix}/static/app.css">
</head>
<body>
<main>
<h1>Whenabouts</h1>
<form class="card" method="post" action="{prefix}/sign-in">
<p>{about}</p>
{notice}
<input type="hidden" name="next" value="{next}">
<p><label class="field">{label}
<input type="password" name="token" autocomplete="current-password" required autofocus></label></p>
<button class="button">{title}</button>
</form>
</main>
</body>
</html>
"""


def choose_token(given: str | None) -> tuple[str, bool]:
    """The token, and whether it was made just now."""
    if given is None and not (given := os.getenv("WHENABOUTS_TOKEN", "").strip()):
        return secrets.token_urlsafe(24), True
    # Anything else could not be sent in a header.
    if not isinstance(given, str) or not re.fullmatch(r"[ -~]+", given.strip()):
        raise ScheduleError(Message("api.bad_token"))
    return given.strip(), False


class Key:
    def __init__(self, token: str) -> None:
        self._token = token
        # Browsers send a cookie to every port of a host, so it does not hold the token itself.
        self._cookie = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()

    def is_token(self, text: str) -> bool:
        return _same(text.strip(), self._token)

    def admits(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(token)
        return _same(request.cookies.get(_cookie_name(request), ""), self._cookie)

    def sign_in(self, request: Request, token: str, target: str) -> Response:
        if not _is_on_this_site(request, target):
            target = f"{prefix(request)}/"
        if not self.is_token(token):
            # A link from before a restart should not lock out a browser that has the new token.
            if self.admits(request):
                return RedirectResponse(target, 303)
            return ask_for_token(request, target, was_wrong=True)
        response = RedirectResponse(target, 303)
        response.set_cookie(
            _cookie_name(request),
            self._cookie,
            max_age=_SIGNED_IN_FOR,
            path=prefix(request) or "/",
            secure=request.scope.get("scheme") == "https",
            httponly=True,
            samesite="lax",
        )
        return response


def ask_for_token(request: Request, target: str | None = None, was_wrong: bool = False) -> Response:
    if is_for_programs(request):
        response = json_fault(401, HttpError(401, Message("api.needs_token")))
    else:
        if target is None:
            target = address_without_token(request) if request.method == "GET" else ""
        wrong = escape(Message("api.wrong_token").render())
        page = _SIGN_IN_PAGE.format(
            language=current_language(),
            prefix=prefix(request),
            title=escape(Message("api.sign_in").render()),
            about=escape(Message("api.sign_in_about").render()),
            label=escape(Message("api.token").render()),
            notice=f'<p class="notice bad" role="alert">{wrong}</p>' if was_wrong else "",
            next=escape(target),
        )
        response = HTMLResponse(page, 401)
    response.headers["WWW-Authenticate"] = 'Bearer realm="whenabouts"'
    return response


def _cookie_name(request: Request) -> str:
    """Cookies do not tell ports apart, so the name does."""
    site = f"{request.headers.get('host', '')}{prefix(request)}"
    return f"whenabouts_{hashlib.sha256(site.encode()).hexdigest()[:12]}"


def _is_on_this_site(request: Request, target: str) -> bool:
    return bool(re.fullmatch(re.escape(prefix(request)) + r"/(?![/\\])[!-~]*", target))


def _same(one: str, other: str) -> bool:
    """In a time that tells nothing of either, not even a length."""
    digests = [hashlib.sha256(text.encode(errors="replace")).digest() for text in (one, other)]
    return hmac.compare_digest(*digests)
