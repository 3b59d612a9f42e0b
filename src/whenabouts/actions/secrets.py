"""`${NAME}` values: read from the environment when needed, and kept out of all that is shown."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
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
