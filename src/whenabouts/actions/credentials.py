"""Passwords and tokens written straight into an action, masked where a name gives them away."""

import re
from collections.abc import Iterator
from typing import Any

from whenabouts.actions.secrets import MASK, mask_url

_KEYS = "api|access|private|secret|signing|encryption|master|auth|app|account|licen[cs]e"
_CLEAR = (
    "password|passwd|passphrase|(?:ssh|store|key|db)pass|secret|token|authorization"
    rf"|(?:{_KEYS})[-_]?key(?:_base)?"
)
# These count only as a whole part of a name: not in `bypass`, `$PWD` or ffmpeg's `-pass`.
_PART = r"(?:(?<![\w$-])|(?<=[\w-][-_])|(?-i:(?<=[a-z])(?=[A-Z][a-z])))"
_NAME = rf"(?:{_CLEAR}|{_PART}(?:pass|pwd|auth|credentials?|cookie))"
# Starting only where a word does keeps the search linear.
_FLAG = rf"(?<![\w.-])-(?!-no-|-ask-)[\w.-]*{_NAME}"
# `Authorization:` is left to `_HEADER`.
_LABELS = (
    rf"""{_NAME}(?:=|[ \t]+=[ \t]*|\\?["']:[ \t]*|(?<!authorization):[ \t]+)""",
    # With no space after the colon, `auth:8080` is a host.
    rf"""(?:{_CLEAR}|(?<![^\s"'])pass)(?<!authorization):(?!//)""",
    rf"{_FLAG}[ \t]+(?!-)",
    r"\bbearer[ \t]+",
)
_VALUE = r"""(?:"(?:\\.|[^"\\])*"|\\"[^"]*"|'[^']*'|[^\s&"']+)"""

_SECRET_NAME = re.compile(rf"{_NAME}$", re.IGNORECASE)
_SECRET_FLAG = re.compile(_FLAG, re.IGNORECASE)
_LABELLED = re.compile(rf"({'|'.join(_LABELS)})({_VALUE})", re.IGNORECASE)
# A header's value has spaces in it, so it runs to the closing quote or the end of the line.
_HEADER = re.compile(
    r"""((?:(["'])[\w-]*)?(?:authorization|(?<![\w.])cookie):[ \t]*)((?:\\.|(?!\2).)+)""",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"""\\?["']?(?:(?i:basic|bearer|token) )?\$[{(A-Za-z_]""")
_URL = re.compile(r"://\S+")

# `-u a:b` is a login only to curl: to docker it is a user and a group.
_QUOTED = r"""(?:"[^"]*"|'[^']*'|\\[\s\S])"""
_CURL = re.compile(rf"\bcurl(?:\.exe)?[ \t](?:{_QUOTED}|[^|;&\n])*")
_LOGIN_FLAG = r"(?:--(?:proxy-)?user(?:=|(?![\w-]))|-[fgiIkLNsSvG]*[uU])"
_LOGIN = re.compile(rf"""((?<!\S){_LOGIN_FLAG}[ \t]*)((?:{_QUOTED}|[^\s"'])+)""")


def mask_credentials(value: Any, name: str = "") -> Any:
    """A copy of a text or of a JSON value. A reference to a variable is no secret, and stays."""
    is_secret = _SECRET_NAME.search(name)
    if isinstance(value, dict):
        return {k: mask_credentials(item, name if is_secret else k) for k, item in value.items()}
    if isinstance(value, list):
        return list(_mask_arguments(value, name))
    if is_secret and value is not None and not isinstance(value, bool):
        value = _masked(value)
    return _mask_text(value) if isinstance(value, str) else value


def _mask_arguments(items: list[Any], name: str) -> Iterator[Any]:
    """In a command's arguments, a flag names the value after it."""
    before, is_curl = "", False
    for item in items:
        word = item if isinstance(item, str) else ""
        if is_curl and re.fullmatch(_LOGIN_FLAG, before):
            item = _masked_login(word)
        elif is_curl and (flag := re.match(_LOGIN_FLAG, word)):
            item = flag[0] + _masked_login(word[flag.end() :])
        yield mask_credentials(item, "secret" if _SECRET_FLAG.fullmatch(before) else name)
        before, is_curl = word, is_curl or word.removesuffix(".exe").endswith("curl")


def _mask_text(text: str) -> str:
    text = _URL.sub(lambda url: mask_url(url[0]), text)
    text = _CURL.sub(lambda call: _LOGIN.sub(lambda m: m[1] + _masked_login(m[2]), call[0]), text)
    text = _HEADER.sub(lambda m: m[1] + _masked(m[3]), text)
    return _LABELLED.sub(lambda m: m[1] + _masked(m[2]), text)


def _masked(value: Any) -> Any:
    return value if _REFERENCE.match(str(value)) else MASK


def _masked_login(login: str) -> str:
    """The user goes too, since some services take a key in its place."""
    user, colon, password = login.strip("\"'").partition(":")
    return MASK if colon and not _REFERENCE.match(password or user) else login
