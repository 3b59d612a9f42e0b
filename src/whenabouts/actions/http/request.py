"""Building an HTTP request from a job's action and the environment."""

import base64
import ipaddress
import json
import re
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes

from urllib3.util import Url, parse_url

from whenabouts.actions.output import as_field
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.secrets import expand, mask_url, secrets_in

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_CREDENTIALS = re.compile(r"(\w+://)([^/?#]*@)(.*)", re.DOTALL)


@dataclass(frozen=True, repr=False)
class PreparedRequest:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    proxy: str | None
    proxy_headers: dict[str, str]
    secrets: set[str]
    """All that must be hidden in whatever comes back."""


def shown_url(action: Mapping[str, Any]) -> str:
    return as_field(mask_url(action["http"]))


def build_request(action: Mapping[str, Any], key: str) -> PreparedRequest:
    """Raises `ScheduleError`, whose message holds no secret."""
    url = _parse(_expand_url(action["http"]))
    if url is None:
        raise ScheduleError(Message("action.bad_url", url=shown_url(action)))
    given = action.get("headers", {})
    secrets = secrets_in([action["http"], *given.values()])
    body = action.get("body")
    defaults = {"Idempotency-Key": key, "User-Agent": "whenabouts"}
    if body is not None and _is_json(body):
        defaults["Content-Type"] = "application/json"
    if url.auth:
        defaults["Authorization"] = _basic_auth(url.auth, secrets)
    given_names = {name.lower() for name in given}
    headers = {name: value for name, value in defaults.items() if name.lower() not in given_names}
    headers.update((name, expand(value)) for name, value in given.items())
    proxy, proxy_headers = _proxy_for(url), {}
    if proxy and proxy.auth:
        proxy_headers["Proxy-Authorization"] = _basic_auth(proxy.auth, secrets)
    return PreparedRequest(
        method=action.get("method", "POST").upper(),
        url=url._replace(auth=None, fragment=None).url,
        headers={name: _header_value(name, value) for name, value in headers.items()},
        body=None if body is None else body.encode("utf-8", "surrogateescape"),
        proxy=proxy._replace(auth=None).url if proxy else None,
        proxy_headers=proxy_headers,
        secrets=secrets,
    )


def _expand_url(template: str) -> str:
    if not (parts := _CREDENTIALS.fullmatch(template)):
        return expand(template).strip()
    # Unescaped, a slash in a password would turn the user's name into the host.
    credentials = expand(parts[2], lambda value: quote(value, ":", errors="surrogateescape"))
    return parts[1] + credentials + expand(parts[3]).strip()


def _parse(text: str) -> Url | None:
    try:
        url = parse_url(text)
    except ValueError:
        return None
    return url if url.scheme in ("http", "https") and url.host else None


def _is_json(body: str) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return False
    return True


def _basic_auth(credentials: str, secrets: set[str]) -> str:
    """The header's value. Adds what a server might quote of it to `secrets`."""
    user, _, password = credentials.partition(":")
    token = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    secrets.update((token.rstrip("="), unquote(password or user)))
    return f"Basic {token}"


def _header_value(name: str, value: str) -> str:
    if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
        raise ScheduleError(Message("action.bad_header", name=as_field(name)))
    # The client writes headers as Latin-1; this puts UTF-8 on the wire, as curl does.
    return value.strip().encode("utf-8", "surrogateescape").decode("latin-1")


def _proxy_for(url: Url) -> Url | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme or "") or proxies.get("all")
    if not address or _bypasses_proxy(url, proxies.get("no", "")):
        return None
    proxy = _parse(address if "://" in address else f"http://{address}")
    if proxy is None:
        raise ScheduleError(Message("action.bad_proxy", scheme=url.scheme))
    return proxy


def _bypasses_proxy(url: Url, no_proxy: str) -> bool:
    # The standard library knows names and ports in NO_PROXY, but not ranges of addresses.
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            network = ipaddress.ip_network(entry.strip(), strict=False)
            if ipaddress.ip_address((url.host or "").strip("[]")) in network:
                return True
    return bool(urllib.request.proxy_bypass(url.netloc or ""))
