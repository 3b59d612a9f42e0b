"""Passwords and tokens written straight into an action, masked where a name gives them away."""

import re
from typing import Any

from whenabouts.actions.secrets import MASK, mask_url

_WORDS = "password|passwd|passphrase|secret|token|api[-_]?key|(?:access|private)[-_]key"
_SECRET_NAME = re.compile(rf"(?:{_WORDS}|authorization)$", re.IGNORECASE)
_VALUE = r"""("[^"]*"|'[^']*'|[^\s&"']+)"""
_LABELLED = re.compile(
    rf"""((?:{_WORDS})(?:=|["']?:[ \t]*(?!//))|--(?:{_WORDS})[ \t]+(?!-)|\bbearer[ \t]+){_VALUE}""",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"""["']?\$[{(A-Za-z_]""")
_URL = re.compile(r"://\S+")


def mask_credentials(value: Any, name: str = "") -> Any:
    """A copy of a text or of a JSON value. A reference to a variable is no secret, and stays."""
    if isinstance(value, dict):
        return {key: mask_credentials(item, key) for key, item in value.items()}
    if isinstance(value, list):
        # In a command's arguments, a flag names the value after it.
        flags = [item if isinstance(item, str) and item.startswith("-") else name for item in value]
        return list(map(mask_credentials, value, [name, *flags]))
    if value is not None and _SECRET_NAME.search(name) and not _REFERENCE.match(str(value)):
        return MASK
    return _mask_text(value) if isinstance(value, str) else value


def _mask_text(text: str) -> str:
    text = _URL.sub(lambda url: mask_url(url[0]), text)
    return _LABELLED.sub(lambda m: m[0] if _REFERENCE.match(m[2]) else m[1] + MASK, text)
