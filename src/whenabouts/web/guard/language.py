"""The language of a response."""

import re
from operator import itemgetter

from starlette.requests import Request

from whenabouts.messages import LANGUAGES
from whenabouts.web.requests import is_for_programs, prefix

_COOKIE = "whenabouts_lang"
_YEAR = 365 * 24 * 3600
_PREFERENCE = re.compile(r"\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.[0-9]*)?))?\s*")


def language_of(request: Request, fallback: str) -> str:
    choices = [_asked(request)]
    if not is_for_programs(request):
        choices += [request.cookies.get(_COOKIE, ""), *_accepted(request)]
    return next((choice for choice in choices if choice in LANGUAGES), fallback)


def language_cookie(request: Request) -> str | None:
    """The `Set-Cookie` that remembers `?lang=`."""
    if (asked := _asked(request)) not in LANGUAGES or is_for_programs(request):
        return None
    path = prefix(request) or "/"
    return f"{_COOKIE}={asked}; Max-Age={_YEAR}; Path={path}; HttpOnly; SameSite=Lax"


def _asked(request: Request) -> str:
    return request.query_params.get("lang", "").strip()[:2].lower()


def _accepted(request: Request) -> list[str]:
    """The languages of `Accept-Language`, the most wanted first."""
    parts = request.headers.get("accept-language", "")[:500].lower().split(",")
    weights = [(m[1], float(m[2] or 1)) for m in map(_PREFERENCE.fullmatch, parts) if m]
    return [code for code, weight in sorted(weights, key=itemgetter(1), reverse=True) if weight]
