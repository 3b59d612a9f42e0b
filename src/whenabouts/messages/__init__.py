"""Text for people, kept as a key and fields until someone reads it.

Key `area.name` is entry `name` of `<language>/<area>.toml`. An entry is a `str.format` template,
or a table of plural forms chosen by the field `count`. Where advice differs, entry `name` gives the
Python call and `name_cli` the command to type.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

LANGUAGES = ("en", "ru")
_VARIABLES = ("WHENABOUTS_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
_chosen: ContextVar[str | None] = ContextVar("whenabouts_language", default=None)
_advise_commands: ContextVar[bool] = ContextVar("whenabouts_advise_commands", default=False)


class Message:
    """A catalogue key and its fields. A field is a JSON scalar, a message, or a list of them."""

    __slots__ = ("fields", "key")

    def __init__(self, key: str, /, **fields: Any) -> None:
        self.key = key
        self.fields = fields

    def render(self, language: str | None = None) -> str:
        """The text in `language`, by default the reader's."""
        return self._text(pick_language(language) if language else current_language())

    def _text(self, language: str) -> str:
        fields = {name: _render(value, language) for name, value in self.fields.items()}
        try:
            return template(language, self.key, self.fields.get("count")).format_map(fields)
        except KeyError:
            # History written by another version must still be readable.
            return " ".join([self.key, *(f"{name}={value}" for name, value in fields.items())])

    def __str__(self) -> str:
        return self.render("en")

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.fields!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.fields) == (other.key, other.fields)

    def __hash__(self) -> int:
        return hash(self.key)


def _render(value: Any, language: str) -> Any:
    if isinstance(value, Message):
        return value._text(language)
    if isinstance(value, (list, tuple)):
        return ", ".join([str(_render(item, language)) for item in value])
    return value


def pick_language(tag: str) -> str:
    """The catalogue for a tag such as `ru_RU.UTF-8`; English when there is none."""
    code = tag.strip()[:2].lower()
    return code if code in LANGUAGES else "en"


def current_language() -> str:
    if chosen := _chosen.get():
        return chosen
    for variable in _VARIABLES:
        if tag := os.getenv(variable):
            return pick_language(tag)
    return "en"


@contextmanager
def use_language(language: str | None) -> Iterator[None]:
    """Render records in this language for the length of one command or request."""
    token = _chosen.set(language and pick_language(language))
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def advise_commands() -> Iterator[None]:
    """Give advice as commands to type, not Python calls, during one command or request."""
    token = _advise_commands.set(True)
    try:
        yield
    finally:
        _advise_commands.reset(token)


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
    if _advise_commands.get() and f"{name}_cli" in entries(language, area):
        name += "_cli"
    entry = entries(language, area)[name]
    return str(entry[plural_form(language, count)] if isinstance(entry, dict) else entry)


def message_data(value: Any) -> Any:
    """A message, or one of its fields, as the store keeps it."""
    if isinstance(value, Message):
        return {"key": value.key, "fields": {k: message_data(v) for k, v in value.fields.items()}}
    return [message_data(item) for item in value] if isinstance(value, list | tuple) else value


def message_from(data: dict[str, Any]) -> Message:
    return Message(data["key"], **{k: _from_data(v) for k, v in data["fields"].items()})


def _from_data(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_data(item) for item in value]
    return message_from(value) if isinstance(value, dict) else value
