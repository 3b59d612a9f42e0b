"""Templates into responses, and the notices that outlast a redirect."""

import json
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from whenabouts.messages import Message, current_language
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.wording.until import humanize_until
from whenabouts.web.pages import formats
from whenabouts.web.requests import facade_of, prefix

_NOTICE_COOKIE = "whenabouts_notice"
_MAX_NOTICE_BYTES = 2_700  # A browser drops a cookie over 4 KiB, and base 64 adds a third.

templates = Environment(
    loader=PackageLoader("whenabouts.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(t=lambda key, /, **fields: Message(key, **fields).render(), fmt=formats)
templates.globals.update(new_form_id=partial(secrets.token_urlsafe, 9))


def url(request: Request, path: str, /, **query: object) -> str:
    """An address under the mount prefix. Parameters that are None or empty are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    address = prefix(request) + path
    return f"{address}?{urlencode(given, doseq=True)}" if given else address


def job_url(request: Request, name: str, /, **query: object) -> str:
    if name in (".", ".."):  # A browser resolves these in a path, however they are encoded.
        return url(request, "/jobs/", name=name, **query)
    return url(request, "/jobs/" + quote(name, safe=""), **query)


def now(request: Request) -> datetime:
    return to_datetime(facade_of(request).now())


def page(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    moment, language = now(request), current_language()
    # A refresh in the background must leave a notice for the page that was meant to show it.
    takes_notices = _NOTICE_COOKIE in request.cookies and "x-refresh" not in request.headers
    query = [(name, value) for name, value in request.query_params.multi_items() if name != "lang"]
    common = {
        "url": partial(url, request),
        "job_url": partial(job_url, request),
        "language": language,
        "language_url": lambda code: "?" + urlencode([*query, ("lang", code)]),
        "until": lambda at: humanize_until(at, moment, language),
        "now": moment,
        "page_name": template.removesuffix(".html"),
        "notices": _read_notices(request) if takes_notices else [],
        "refusal": None,
        # Set by a framework that signs users in itself, and needs its own fields in each form.
        "host_fields": request.scope.get("whenabouts.form_fields", {}),
    }
    html = templates.get_template(template).render(common | context)
    response = HTMLResponse(html.encode(errors="replace"), status)
    if takes_notices:
        response.delete_cookie(_NOTICE_COOKIE, url(request, "/"))
    return response


def redirect(request: Request, address: str, done: str, warnings: Iterable[str] = ()) -> Response:
    """After a form: the next page says what was done, once."""
    notices = [done, *warnings]
    room = _MAX_NOTICE_BYTES // len(notices)
    text = json.dumps([_truncate(notice, room) for notice in notices], ensure_ascii=False)
    value = urlsafe_b64encode(text.encode()).decode().rstrip("=")
    response = RedirectResponse(address, 303)
    response.set_cookie(
        _NOTICE_COOKIE, value, 60, path=url(request, "/"), httponly=True, samesite="strict"
    )
    return response


def _truncate(text: str, size: int) -> str:
    data = text.encode(errors="replace")
    return data[:size].decode(errors="ignore") + ("…" if len(data) > size else "")


def _read_notices(request: Request) -> list[str]:
    try:
        notices = json.loads(urlsafe_b64decode(request.cookies[_NOTICE_COOKIE] + "=="))
    except (ValueError, RecursionError):
        return []
    return [str(notice) for notice in notices] if isinstance(notices, list) else []
