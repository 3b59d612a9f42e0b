"""The templates: key `area.name` is entry `name` of `<language>/<area>.toml`.

An entry is a `str.format` template, or a table of plural forms chosen by the field `count`.
"""

import os
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=128)
def entries(language: str, area: str) -> dict[str, Any]:
    import tomllib

    if not area.isidentifier():
        return {}
    try:
        with open(os.path.join(os.path.dirname(__file__), language, f"{area}.toml"), "rb") as file:
            return tomllib.load(file)
    except FileNotFoundError:
        return {}


def plural_form(language: str, count: float) -> str:
    if language != "ru":
        return "one" if count == 1 else "other"
    if count % 10 == 1 and count % 100 != 11:
        return "one"
    return "few" if count % 10 in (2, 3, 4) and not 12 <= count % 100 <= 14 else "many"


def template(language: str, key: str, count: Any = None) -> str:
    """Raises `KeyError` for a key that this version does not know."""
    area, _, name = key.partition(".")
    entry = entries(language, area)[name]
    return str(entry[plural_form(language, count)] if isinstance(entry, dict) else entry)
