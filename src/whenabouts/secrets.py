"""Secrets"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

MASK = "***"

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_PASSWORD = re.compile(r"(://[^/:?#]*:)([^/?#]*|(?!\d+[/?#])[^@]*)(?=@)")
_PASSWORD_PARAMETER = re.compile(r"([?&]\w*password=)([^&#]*)", re.IGNORECASE)
# A shorter piece of a secret, such as `api` in a URL, is an ordinary word.
_SHORTEST_PIECE = 8
_ESCAPES = {
    " ": ["+"],
    "\n": ["\\n"],
    "\r": ["\\r"],
    "\t": ["\\t"],
    "&": ["&amp;"],
    "<": ["&lt;"],
    ">": ["&gt;"],
    '"': ["&quot;", '\\"'],
    "'": ["&apos;", "\\'"],
    "/": ["\\/"],
    "\\": ["\\\\"],
}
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


def expand(text: str, encode: Callable[[str], str] = str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ScheduleError(Message("action.unset_variable", name=match[1]))
        return encode(os.environ[match[1]])

    return _VARIABLE.sub(value, text)


def mask_url(url: str) -> str:
    """Hides a password, unless it is only the name of a variable."""

    def mask(match: re.Match[str]) -> str:
        return match[0] if _VARIABLE.fullmatch(match[2]) else match[1] + MASK

    return _PASSWORD_PARAMETER.sub(mask, _PASSWORD.sub(mask, url))


def secrets_in(templates: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for template in templates:
        for name in _VARIABLE.findall(template):
            found |= _pieces(os.environ.get(name, ""))
        for pattern in (_PASSWORD, _PASSWORD_PARAMETER):
            for _, password in pattern.findall(template):
                if not _VARIABLE.fullmatch(password):
                    found |= {password, unquote(password)}
    return found - {""}


def hide(text: str, secrets: Iterable[str], start: int = 0) -> str:
    """`text[start:]` with each secret masked, even one that `start` would cut in two."""
    spans = sorted(match.span() for s in secrets if s for match in _spellings(s).finditer(text))
    kept = []
    for first, end in spans:
        if first >= start:
            kept += [text[start:first], MASK]
        start = max(start, end)
    return "".join(kept) + text[start:]


def _pieces(value: str) -> set[str]:
    """A value and the parts of it that errors and servers quote on their own."""
    pieces = {value.strip()}
    pieces.update(p for p in re.split(r"[\s/?&=:@#]", value) if len(p) >= _SHORTEST_PIECE)
    if "://" in value:
        try:
            url = urlsplit(value.strip())
        except ValueError:
            return pieces
        pieces.update(p for p in (url.hostname, url.password, url.query) if p)
        if len(url.path) > 1:
            pieces.add(url.path)
    return pieces | {unquote(piece) for piece in pieces}


@lru_cache(maxsize=256)
def _spellings(secret: str) -> re.Pattern[str]:
    """Matches a secret however each character was escaped for a URL, JSON, HTML or `repr`."""
    return re.compile("".join(map(_character_spellings, secret)), re.IGNORECASE)


def _character_spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    data = character.encode("utf-8", "surrogateescape")
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    forms = [
        f"&#{ord(character)};",
        f"&#x{ord(character):x};",
        *_ESCAPES.get(character, ()),
    ]
    if not character.isascii():
        forms += ["".join(f"\\u{unit}" for unit in units), character]
    return f"(?:{'|'.join(map(re.escape, forms))}|{''.join(map(_byte_spellings, data))})"


def _byte_spellings(byte: int) -> str:
    """Servers read headers as Latin-1, and then escape some of a character's bytes or all."""
    # Sent back alone, a high byte is not UTF-8, and is read as the replacement character.
    plain = re.escape(chr(byte)) if byte < 0x80 else f"[{chr(byte)}\ufffd]"
    return rf"(?:(?:%25|%|\\x|\\u00){byte:02x}|{plain})"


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
