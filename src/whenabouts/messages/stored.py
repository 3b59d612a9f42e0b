"""A message as the store keeps it."""

from typing import Any

from whenabouts.messages.message import Message


def message_data(message: Message) -> dict[str, Any]:
    return {"key": message.key, "fields": {k: _as_data(v) for k, v in message.fields.items()}}


def message_from(data: dict[str, Any]) -> Message:
    return Message(data["key"], **{k: _from_data(v) for k, v in data["fields"].items()})


def _as_data(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_data(item) for item in value]
    return message_data(value) if isinstance(value, Message) else value


def _from_data(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_data(item) for item in value]
    return message_from(value) if isinstance(value, dict) else value
