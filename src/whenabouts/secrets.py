"""Every rule for keeping secrets out of what is shown, and reading `${NAME}` variables.

A secret is recognised by its place in a URL, by the name beside it, or by its known value.
"""

import html
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.variables import variable

MASK = "***"

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

# Secrets in a URL.
_PASSWORD = re.compile(r"(://[^/:?#]*:)([^/?#]*|(?!\d+[/?#])[^@]*)(?=@)")
_PASSWORD_PARAMETER = re.compile(r"([?&]\w*password=)([^&#]*)", re.IGNORECASE)
# A URL that is being refused may hold any character in its password.
_POSSIBLE_PASSWORD = re.compile(r":(?!//).*@", re.DOTALL)
_MAX_QUOTED_LENGTH = 160
_POSTGRES_LOOKALIKE = re.compile(
    r"^\s*postgres(ql)?(:|//)|(^|\s)password\s*=|^[^/:]*:(?!//)[^/]*@", re.IGNORECASE
)
_CLEAR_PASSWORD_END = re.compile(r"([^@/?]*@)?[^@]*")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]{0,19}://")

# Secrets whose values are known.
# A shorter piece of a secret, such as `api` in a URL, is an ordinary word.
_MIN_PIECE_LENGTH = 8
# Escapes that `html.escape` and `json.dumps` do not write.
_OTHER_ESCAPES = {" ": ["+"], "'": ["&apos;", "\\'"], "/": ["\\/"]}
# In characters for each byte, as in `\u00e9`.
_LONGEST_ESCAPE = 6

# Names that mark the value after them as a secret.
_KEY_KINDS = "api|access|private|secret|signing|encryption|master|auth|app|account|licen[cs]e"
_SECRET_WORDS = (
    "password|passwd|passphrase|(?:ssh|store|key|db)pass|secret|token|authorization"
    rf"|(?:{_KEY_KINDS})[-_]?key(?:_base)?"
)
# These count only as a whole part of a name: not in `bypass`, `$PWD` or ffmpeg's `-pass`.
_PART_START = r"(?:(?<![\w$-])|(?<=[\w-][-_])|(?-i:(?<=[a-z])(?=[A-Z][a-z])))"
_NAME = rf"(?:{_SECRET_WORDS}|{_PART_START}(?:pass|pwd|auth|credentials?|cookie))"
# Starting only where a word does keeps the search linear.
_FLAG = rf"(?<![\w.-])-(?!-no-|-ask-)[\w.-]*{_NAME}"
# `Authorization:` is left to `_HEADER`.
_LABELS = (
    rf"""{_NAME}(?:=|[ \t]+=[ \t]*|\\?["']:[ \t]*|(?<!authorization):[ \t]+)""",
    # With no space after the colon, `auth:8080` is a host.
    rf"""(?:{_SECRET_WORDS}|(?<![^\s"'])pass)(?<!authorization):(?!//)""",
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

_LOGGERS_THAT_QUOTE_URLS = (
    "apprise",
    "urllib3.connection",
    "urllib3.connectionpool",
    "urllib3.poolmanager",
    "urllib3.response",
    "urllib3.util.retry",
    "requests_oauthlib.oauth1_auth",
    "oauthlib.oauth1.rfc5849",
)
_captured: ContextVar[list[logging.LogRecord] | None] = ContextVar("captured", default=None)


def expand(text: str, encode: Callable[[str], str] = str) -> str:
    """Replaces each `${NAME}` with its value in the environment."""

    def value(match: re.Match[str]) -> str:
        if (found := variable(match[1])) is None:
            raise ScheduleError(Message("action.unset_variable", name=match[1]))
        return encode(found)

    return VARIABLE.sub(value, text)


def mask_url(url: str) -> str:
    """Hides a password, unless it is only the name of a variable."""

    def mask(match: re.Match[str]) -> str:
        return match[1] + mask_value(match[2])

    return _PASSWORD_PARAMETER.sub(mask, _PASSWORD.sub(mask, url))


def mask_invalid_url(url: str) -> str:
    """Hides all that could be a password, in a text that a refusal quotes. A long one is cut."""
    end = url.rfind("@") + 1
    masked = _POSSIBLE_PASSWORD.sub(f":{MASK}@", url[:end], count=1) + url[end:]
    return mask_url(masked[:_MAX_QUOTED_LENGTH])


def mask_value(text: str) -> str:
    """Hides the whole text, unless it is only the name of a variable."""
    return text if VARIABLE.fullmatch(text) else MASK


def mask_receiver(url: str) -> str:
    """Hides all but the scheme, since alert services keep their tokens in any part of the URL."""
    scheme = _SCHEME.match(url)
    return scheme[0] + MASK if scheme else mask_value(url)


def receiver_label(url: str) -> str:
    """An alert receiver's name in a message: its scheme, or the variable that it starts with."""
    match = _SCHEME.match(url) or VARIABLE.match(url)
    start = match[0] if match else ""
    return url if start == url else f"{start}…"


def resembles_postgres_url(location: str) -> bool:
    """Whether a store's location, if taken for a file's path, could be shown with a password."""
    return bool(_POSTGRES_LOOKALIKE.search(location))


def has_clear_password_end(url: str) -> bool:
    """False if an "@" could make libpq read a piece of the password as a host or a database."""
    return bool(_CLEAR_PASSWORD_END.fullmatch(url.partition("://")[2]))


def remove_password(url: str) -> tuple[str, bool]:
    """A PostgreSQL URL that still works with PGPASSWORD set, and whether it had a password."""
    scheme, _, rest = url.partition("://")
    login, at, rest = rest.rpartition("@")
    name, _, password = login.partition(":")
    address, _, query = rest.partition("?")
    kept = []
    for parameter in filter(None, query.split("&")):
        key = unquote(parameter.partition("=")[0]).strip()
        if key == "password":
            password = parameter
        elif key.endswith(("password", "_secret", "_key")):
            raise ScheduleError(Message("setup.secret_parameter", name=key))
        else:
            kept.append(parameter)
    public = f"{scheme}://{name}{at}{address}"
    if kept:
        public += "?" + "&".join(kept)
    return public, bool(password)


@contextmanager
def capture_library_logs() -> Iterator[list[logging.LogRecord]]:
    """Keeps what HTTP libraries log in this block from all handlers. Other threads still log."""
    for name in _LOGGERS_THAT_QUOTE_URLS:
        logging.getLogger(name).addFilter(_capture_record)
    records: list[logging.LogRecord] = []
    token = _captured.set(records)
    try:
        yield records
    finally:
        _captured.reset(token)


def _capture_record(record: logging.LogRecord) -> bool:
    if (records := _captured.get()) is not None:
        records.append(record)
    return records is None


def secrets_in(templates: Iterable[str]) -> set[str]:
    """The values to `hide`: those of the templates' variables, and passwords in their URLs."""
    found: set[str] = set()
    for template in templates:
        for name in VARIABLE.findall(template):
            found |= _pieces(variable(name) or "")
        for pattern in (_PASSWORD, _PASSWORD_PARAMETER):
            for _, password in pattern.findall(template):
                if not VARIABLE.fullmatch(password):
                    found |= {password, unquote(password)}
    return found - {""}


def secret_values(variables: Mapping[str, str]) -> set[str]:
    """The values whose variable's name marks them as secret, unless they could be plain words."""
    values = {value.strip() for name, value in variables.items() if _SECRET_NAME.search(name)}
    return {value for value in values if len(value) >= _MIN_PIECE_LENGTH}


def hide(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret masked."""
    return StreamMask(secrets).add(text, is_last=True)


class StreamMask:
    """Masks a text that comes in parts, holding back the end that may be the start of a secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = [secret for secret in secrets if secret]
        self._held = ""
        self._masked = 0
        """How many of the held characters belong to a secret whose mask was already given."""

    def add(self, part: str, is_last: bool = False) -> str:
        """The next of the text that is safe to show."""
        if not self._secrets:
            return part
        text = self._held + part
        cut = len(text) if is_last else self._safe_length(text)
        spans = sorted(m.span() for s in self._secrets for m in _spellings(s).finditer(text))
        kept, start = [], self._masked
        for first, end in spans:
            if first >= cut:
                break
            if first >= start:
                kept += [text[start:first], MASK]
            start = max(start, end)
        self._held, self._masked = text[cut:], max(0, start - cut)
        return "".join(kept) + text[start:cut]

    def _safe_length(self, text: str) -> int:
        """No secret that is still incomplete starts before this."""
        longest = max(len(secret.encode("utf-8", "surrogateescape")) for secret in self._secrets)
        line_end = len(text)
        for _ in range(1 + max(secret.count("\n") for secret in self._secrets)):
            line_end = text.rfind("\n", 0, max(0, line_end))
        return max(line_end + 1, len(text) - longest * _LONGEST_ESCAPE)


def _pieces(value: str) -> set[str]:
    """A value and the parts of it that errors and servers quote on their own."""
    pieces = {value.strip()}
    pieces.update(p for p in re.split(r"[\s/?&=:@#]", value) if len(p) >= _MIN_PIECE_LENGTH)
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
    escapes = {html.escape(character), json.dumps(character)[1:-1]} - {character}
    escapes.update(_OTHER_ESCAPES.get(character, ()))
    escapes.update((f"&#{ord(character)};", f"&#x{ord(character):x};"))
    forms = sorted(escapes) if character.isascii() else [*sorted(escapes), character]
    return f"(?:{'|'.join(map(re.escape, forms))}|{''.join(map(_byte_spellings, data))})"


def _byte_spellings(byte: int) -> str:
    """Servers read headers as Latin-1, and then escape some of a character's bytes or all."""
    # Sent back alone, a high byte is not UTF-8, and is read as the replacement character.
    plain = re.escape(chr(byte)) if byte < 0x80 else f"[{chr(byte)}\ufffd]"
    return rf"(?:(?:%25|%|\\x|\\u00){byte:02x}|{plain})"


def mask_credentials(value: Any, name: str = "") -> Any:
    """Hides what a name marks as secret, in a text or a JSON value. A variable's name stays."""
    is_secret = _SECRET_NAME.search(name)
    if isinstance(value, dict):
        return {k: mask_credentials(item, name if is_secret else k) for k, item in value.items()}
    if isinstance(value, list):
        return list(_mask_arguments(value, name))
    if is_secret and value is not None and not isinstance(value, bool):
        value = _mask_literal(value)
    return _mask_text(value) if isinstance(value, str) else value


def _mask_arguments(items: list[Any], name: str) -> Iterator[Any]:
    """In a command's arguments, a flag names the value after it."""
    before, is_curl = "", False
    for item in items:
        word = item if isinstance(item, str) else ""
        if is_curl and re.fullmatch(_LOGIN_FLAG, before):
            item = _mask_login(word)
        elif is_curl and (flag := re.match(_LOGIN_FLAG, word)):
            item = flag[0] + _mask_login(word[flag.end() :])
        yield mask_credentials(item, "secret" if _SECRET_FLAG.fullmatch(before) else name)
        before, is_curl = word, is_curl or word.removesuffix(".exe").endswith("curl")


def _mask_text(text: str) -> str:
    text = _URL.sub(lambda url: mask_url(url[0]), text)
    text = _CURL.sub(lambda call: _LOGIN.sub(lambda m: m[1] + _mask_login(m[2]), call[0]), text)
    text = _HEADER.sub(lambda m: m[1] + _mask_literal(m[3]), text)
    return _LABELLED.sub(lambda m: m[1] + _mask_literal(m[2]), text)


def _mask_literal(value: Any) -> Any:
    return value if _REFERENCE.match(str(value)) else MASK


def _mask_login(login: str) -> str:
    """The user goes too, since some services take a key in its place."""
    user, colon, password = login.strip("\"'").partition(":")
    return MASK if colon and not _REFERENCE.match(password or user) else login
