"""Any text as TOML that reads back the same, and that a terminal shows without obeying it."""

import re

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def toml_key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else toml_value(name)


def toml_value(value: object) -> str:
    """Text, a number or a switch."""
    if isinstance(value, int | float):
        return str(value).lower()
    text = str(value)
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    if text.isprintable() and "'" not in text:
        return f"'{text}'"
    return '"' + "".join(_ESCAPES.get(c) or _visible(c) for c in text) + '"'


def toml_comment(text: str) -> str:
    """One line. Text that begins with `#` gets no second one."""
    if not text.isprintable():
        text = "".join(c if c == "\t" else _visible(c) for c in text)
    return text if text.startswith("#") else f"# {text}"


def _visible(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
