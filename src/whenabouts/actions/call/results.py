"""A function's return value, as the JSON that its record keeps."""

import json

MAX_BYTES = 64 * 1024
_MAX_DEPTH = 100
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def result_text(value: object) -> str | None:
    """None unless the value is JSON that fits."""
    try:
        if value is None or _room_after(value, MAX_BYTES, _MAX_DEPTH) < 0:
            return None
        text = _encode(value)
        return text if len(text.encode()) <= MAX_BYTES else None
    except (TypeError, ValueError, RuntimeError):
        return None


def _room_after(value: object, room: int, depth: int) -> int:
    """Negative if the value cannot fit, which is found without encoding all of a huge one."""
    if isinstance(value, str):
        return room - len(value) - 1
    if not isinstance(value, dict | list | tuple):
        return room - 1
    if depth == 0 or len(value) > room:
        return -1
    if isinstance(value, dict):
        # The encoder would turn other keys into text, so the value would come back changed.
        if not all(isinstance(key, str) for key in value):
            return -1
        value = [*value, *value.values()]
    room -= 1
    for item in value:
        if (room := _room_after(item, room, depth - 1)) < 0:
            break
    return room
