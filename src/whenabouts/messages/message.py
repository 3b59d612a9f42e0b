"""A translatable message."""

from typing import Any

from whenabouts.messages.catalogue import template
from whenabouts.messages.language import current_language, pick_language


class Message:
    """A catalogue key and its fields. A field is a JSON scalar, a message, or a list of them."""

    __slots__ = ("fields", "key")

    def __init__(self, key: str, /, **fields: Any) -> None:
        self.key = key
        self.fields = fields

    def render(self, language: str | None = None) -> str:
        """The text in `language`, by default the reader's."""
        language = pick_language(language) if language else current_language()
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
    if isinstance(value, list | tuple):
        return ", ".join(str(_render(item, language)) for item in value)
    return value.render(language) if isinstance(value, Message) else value
