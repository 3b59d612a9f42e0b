"""TOML text into tables, with a line and a fix for what cannot be parsed."""

import re
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import escaped
from whenabouts.textfiles import located

_POSITION = re.compile(r"(?s)(.*) \(at (?:line (\d+), column \d+|end of document)\)")
# The parser's time and memory grow with the square of the number of parts in a dotted key.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_ENDLESS_KEY = re.compile(r"(?m)(?:^|[{,])[ \t\[]*+(?:" + _KEY_PART + r"[ \t]*+\.[ \t]*+){200}")
_FIXES = {
    "overwrite|twice|duplicate|redefine|immutable": "file.fix_twice",
    "unescaped|escape|hex value": "file.fix_backslash",
    "illegal character|unterminated|invalid character|unclosed|expected \"'": "file.fix_close",
    "date": "file.fix_date",
    "invalid value|expected newline": "file.fix_quotes",
    "declaration": "file.fix_header",
}


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib

    line = None
    if endless := _ENDLESS_KEY.search(text):
        line, cause = text.count("\n", 0, endless.end()) + 1, Message("file.too_deep")
    else:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            line, cause = _explain(str(error), text)
        except RecursionError:
            cause = Message("file.too_deep")
        except ValueError:
            cause = Message("file.long_number")
    raise ScheduleError(cause, located(name, line, cause))


def _explain(complaint: str, text: str) -> tuple[int | None, Message]:
    """The line itself is never quoted: it may hold a secret."""
    match = _POSITION.fullmatch(complaint)
    detail = match[1] if match else complaint
    line = int(match[2]) if match and match[2] else text.rstrip().count("\n") + 1
    fix = next(
        (key for words, key in _FIXES.items() if re.search(words, detail.lower())), "file.fix_other"
    )
    if re.search(r"=\s*[“”„‘’«]|\u00a0", text.split("\n", line)[line - 1]):
        fix = "file.fix_typography"
    return line, Message("file.syntax", detail=escaped(detail), fix=Message(fix))
