"""Strict JSON, for `kwargs` and `body`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from whenabouts.options.problems import escaped, refusal
from whenabouts.options.values import is_integer, read_text

LARGEST_KWARGS = 64 * 1024
LARGEST_BODY = 32 * 1024 * 1024
DEEPEST = 32
# No value takes more bytes than this for each unit that `_Copier` counts.
_MAX_BYTES_A_UNIT = 26


def read_kwargs(value: object) -> dict[str, Any]:
    copier = _Copier(LARGEST_KWARGS)
    kwargs: dict[str, Any] = copier.copy(read_table(value), 1)
    may_be_too_large = copier.units * _MAX_BYTES_A_UNIT > LARGEST_KWARGS
    if may_be_too_large and len(_compact(kwargs).encode()) > LARGEST_KWARGS:
        raise refusal("too_large", limit=LARGEST_KWARGS // 1024)
    return kwargs


def read_body(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(_Copier(LARGEST_BODY).copy(value, 1), ensure_ascii=False)
    return read_text(value)


def read_table(value: object) -> Mapping[Any, Any]:
    """A mapping, or its JSON text as a flag gives it."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except RecursionError:
            raise refusal("too_deep", limit=DEEPEST) from None
        except ValueError:
            raise refusal("not_table") from None
    if not isinstance(value, dict | Mapping):
        raise refusal("not_table")
    return value


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class _Copier:
    """Counts a lower bound of the size as it goes, so that a huge value is refused early."""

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
            if depth > DEEPEST:
                raise refusal("too_deep", limit=DEEPEST)
            if isinstance(value, (list, tuple)):
                return [self.copy(item, depth + 1) for item in value]
            return {self._key(key): self.copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, int | float):
            raise refusal("not_json_number")
        raise refusal("not_json", type=escaped(type(value).__name__))

    def _key(self, key: object) -> str:
        if not isinstance(key, str):
            raise refusal("not_json_key", type=escaped(type(key).__name__))
        self.units += len(key)
        return read_text(key)
