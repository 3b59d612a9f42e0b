"""The values of actions: functions, commands, URLs, variables, headers and JSON arguments."""

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from whenabouts.errors import ScheduleError
from whenabouts.options.parse.values import CONTROL, as_list, is_integer, read_text, read_word
from whenabouts.options.problems import escaped, refusal, shown
from whenabouts.secrets import MASK, VARIABLE

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")

MAX_KWARGS_BYTES = 64 * 1024
MAX_BODY_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 32
# No value takes more bytes than this for each unit that `_JsonCopier` counts.
_MAX_BYTES_PER_UNIT = 26


def read_call(value: object) -> Callable[..., Any] | str:
    if callable(value):
        return value
    if not isinstance(value, str):
        raise refusal("not_call")
    return _read_reference(value)


@lru_cache(maxsize=1024)
def _read_reference(value: str) -> str:
    module, _, name = (part.strip() for part in value.partition(":"))
    # A script such as nightly-report.py can be imported, though its name is no identifier.
    parts = [*module.replace("-", "_").split("."), *name.split(".")]
    if module.endswith(".py") or not all(f"_{part}".isidentifier() and part for part in parts):
        raise refusal("not_call")
    return f"{module}:{name}"


def read_command(value: object) -> str | list[str]:
    if isinstance(value, str):
        read_word(value)  # refuses a blank command
        return read_text(value)
    if isinstance(value, os.PathLike):
        value = [value]
    if not isinstance(value, list | tuple):
        raise refusal("not_command")
    words = [_scalar_text(word) for word in value]
    if not words or not words[0].strip():
        raise refusal("empty")
    return words


def read_path(value: object) -> str:
    path = read_word(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if CONTROL.search(path):
        raise refusal("path_control")
    return path


def read_url(value: object) -> str:
    url = read_word(value)
    if CONTROL.search(url) or " " in url:
        raise refusal("url_space")
    if VARIABLE.match(url):
        return url
    try:
        parts = urlsplit(VARIABLE.sub("1", url))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise refusal("not_url")


def read_ping(value: object) -> str:
    """A mask stands for the stored URL."""
    return MASK if value == MASK else read_url(value)


def read_method(value: object) -> str:
    method = read_word(value).upper()
    if not _TOKEN.fullmatch(method):
        raise refusal("not_method")
    return method


def read_notify(value: object) -> list[str]:
    urls = [read_word(url) for url in as_list(value)]
    if not all("://" in url or url == MASK or VARIABLE.match(url) for url in urls):
        raise refusal("not_notify")
    urls = sorted(urls) if isinstance(value, set | frozenset) else urls
    # Masks that look alike stand for different receivers.
    return [url for at, url in enumerate(urls) if url.endswith(MASK) or url not in urls[:at]]


def read_env(value: object) -> dict[str, str]:
    variables = _entries(value, "=")
    if any("=" in name or CONTROL.search(name) for name in variables):
        raise refusal("env_name")
    return variables


def read_headers(value: object) -> dict[str, str]:
    headers = {name: text.strip() for name, text in _entries(value, "[=:]").items()}
    for name, text in headers.items():
        if not _TOKEN.fullmatch(name):
            raise refusal("header_name")
        if CONTROL.search(text.replace("\t", " ")):
            raise refusal("header_value", name=shown(name))
    if len({name.lower() for name in headers}) < len(headers):
        raise refusal("header_twice")
    return headers


def read_checkout_action(value: object) -> Mapping[str, Any]:
    if callable(value):
        return {"call": value}
    try:
        return read_table(value)
    except ScheduleError:
        raise refusal("not_action") from None


def _entries(value: object, separator: str) -> dict[str, str]:
    """A table, or the `KEY=VALUE` texts of a repeated flag."""
    if isinstance(value, Mapping):
        pairs: list[Any] = list(value.items())
    else:
        pairs = [
            re.split(separator, item, maxsplit=1) if isinstance(item, str) else item
            for item in as_list(value)
        ]
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise refusal("not_entries")
    return {read_word(name): _entry(name, text) for name, text in pairs}


def _entry(name: str, value: object) -> str:
    try:
        return _scalar_text(value)
    except ScheduleError as error:
        raise refusal("without_value", option=shown(name), problem=error.reason) from None


def _scalar_text(value: object) -> str:
    """A float is refused, because 1.10 would silently become 1.1."""
    if isinstance(value, bool):
        return str(value).lower()
    if is_integer(value):
        return str(value)
    return read_text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def read_kwargs(value: object) -> dict[str, Any]:
    copier = _JsonCopier(MAX_KWARGS_BYTES)
    kwargs: dict[str, Any] = copier.table(read_table(value), 1)
    if copier.units * _MAX_BYTES_PER_UNIT > MAX_KWARGS_BYTES:
        text = json.dumps(kwargs, ensure_ascii=False, separators=(",", ":"))
        if len(text.encode()) > MAX_KWARGS_BYTES:
            raise refusal("too_large", limit=MAX_KWARGS_BYTES // 1024)
    return kwargs


def read_body(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(_JsonCopier(MAX_BODY_BYTES).copy(value, 1), ensure_ascii=False)
    return read_text(value)


def read_table(value: object) -> Mapping[Any, Any]:
    """A mapping, or its JSON text as a flag gives it."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except RecursionError:
            raise refusal("too_deep", limit=MAX_DEPTH) from None
        except ValueError:
            raise refusal("not_table") from None
    if not isinstance(value, Mapping):
        raise refusal("not_table")
    return value


class _JsonCopier:
    """Copies strict JSON. `units` is a lower bound of its size, to refuse a huge value early."""

    __slots__ = ("limit", "units")

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.units = 0

    def copy(self, value: object, depth: int) -> Any:
        self.units += len(value) + 1 if isinstance(value, str) else 1
        if self.units > self.limit:
            raise refusal("too_large", limit=self.limit // 1024)
        if isinstance(value, str):
            return read_text(value)
        if value is None or value is True or value is False:
            return value
        if isinstance(value, int) and is_integer(value):
            self.units += value.bit_length() // 8
            return int(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, (dict, list, tuple, Mapping)):
            if depth > MAX_DEPTH:
                raise refusal("too_deep", limit=MAX_DEPTH)
            if isinstance(value, (list, tuple)):
                return [self.copy(item, depth + 1) for item in value]
            return self.table(value, depth)
        if isinstance(value, int | float):
            raise refusal("not_json_number")
        raise refusal("not_json", type=escaped(type(value).__name__))

    def table(self, table: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        copied = {}
        for key, item in table.items():
            if not isinstance(key, str):
                raise refusal("not_json_key", type=escaped(type(key).__name__))
            self.units += len(key)
            name = read_text(key)
            copied[name] = self.copy(item, depth + 1)
        return copied
