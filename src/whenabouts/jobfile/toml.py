"""Reading TOML, with a line and a fix for each syntax error, and writing it."""

import re
from datetime import date, time
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.actions import MAX_DEPTH
from whenabouts.options.problems import escaped
from whenabouts.textfiles import located

STRING_OR_COMMENT = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:[^"\\]++|\\.)*+"'
    r"|'[^']*+'"
    r"|#[^\n]*+"
)
_POSITION = re.compile(r"(?s)(.*) \(at (?:line (\d+), column \d+|end of document)\)")
# The parser's time and memory grow with the square of the number of parts in a dotted key.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(r"(?m)(?:^|[{,])[ \t\[]*+(?:" + _KEY_PART + r"[ \t]*+\.[ \t]*+){200}")
_FIXES = {
    "overwrite|twice|duplicate|redefine|immutable": "file.fix_twice",
    "unescaped|escape|hex value": "file.fix_backslash",
    "illegal character|unterminated|invalid character|unclosed|expected \"'": "file.fix_close",
    "date": "file.fix_date",
    "invalid value|expected newline": "file.fix_quotes",
    "declaration": "file.fix_header",
}
# These take precedence: the line itself shows the cause better than the parser's error does.
_FIXES_BY_LINE = {
    r"[=\[,]\s*+[“”„‘’«]|[“”’»]\s*+$": "file.fix_typography",
    r"[\u200b-\u200f\u2060\ufeff]": "file.fix_invisible",
    r"=\s*+(?:True|False|TRUE|FALSE)\b": "file.fix_boolean",
    r"^```": "file.fix_fence",
}
_ODD_SPACE = "[\u00a0\u2000-\u200a\u202f\u3000]"
# An unclosed quote matches the rest of the text, which keeps the search linear.
_SPACE_BETWEEN_VALUES = re.compile(rf"""({STRING_OR_COMMENT}|["'].*)|{_ODD_SPACE}""", re.DOTALL)
_WHOLE_ENTRY = re.compile(r"""\s*+[\w-]++\s*+=(?!.*(?:[\[{]|"{3}|'{3}))""")
# Each further syntax error costs one more parse of the text.
_MAX_ERRORS = 20
_MAX_PARSED_AGAIN = 2_000_000

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


class BrokenTomlError(ScheduleError):
    """The first syntax error; `errors` has it and the later ones."""

    def __init__(self, errors: list[ScheduleError]) -> None:
        super().__init__(errors[0].reason, errors[0].context)
        self.errors = errors


def parse_toml(text: str, name: str) -> dict[str, Any]:
    if not text.isascii() and re.search(_ODD_SPACE, text):
        text = _SPACE_BETWEEN_VALUES.sub(lambda match: match[1] or " ", text)
    errors: list[ScheduleError] = []
    while isinstance(parsed := _parse(text), tuple):
        line, cause = parsed
        errors.append(ScheduleError(cause, located(name, line, cause)))
        if line is None or len(errors) >= min(_MAX_ERRORS, _MAX_PARSED_AGAIN / len(text)):
            raise BrokenTomlError(errors)
        lines = text.split("\n", line)
        # Blank the line and parse again, to find the next error. Stop if the line is a header or
        # part of a longer value: without it, valid lines would look broken too.
        if not _WHOLE_ENTRY.match(lines[line - 1]) or not _ends_a_value(lines[: line - 1]):
            raise BrokenTomlError(errors)
        text = "\n".join([*lines[: line - 1], "", *lines[line:]])
    if errors:
        raise BrokenTomlError(errors)
    return parsed


def _parse(text: str) -> dict[str, Any] | tuple[int | None, Message]:
    """The tables, or the line and the cause of the first error."""
    import tomllib

    if deep_key := _DEEP_KEY.search(text):
        return text.count("\n", 0, deep_key.end()) + 1, Message("file.too_deep")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return _explain(str(error), text)
    except RecursionError:
        return None, Message("file.too_deep")
    except ValueError:
        return None, Message("file.long_number")


def _ends_a_value(lines: list[str]) -> bool:
    """False if a bracket or a quote above is still open, which every later line would trip on."""
    return isinstance(_parse("\n".join(lines)), dict)


def _explain(error: str, text: str) -> tuple[int | None, Message]:
    """The line itself is never quoted: it may hold a secret."""
    match = _POSITION.fullmatch(error)
    detail = match[1] if match else error
    line = int(match[2]) if match and match[2] else text.rstrip().count("\n") + 1
    fix = _suggest_fix(detail, text.split("\n", line)[line - 1])
    return line, Message("file.syntax", detail=escaped(detail), fix=Message(fix))


def _suggest_fix(detail: str, line: str) -> str:
    for pattern, key in _FIXES_BY_LINE.items():
        if re.search(pattern, line):
            return key
    for pattern, key in _FIXES.items():
        if re.search(pattern, detail.lower()):
            return key
    return "file.fix_other"


def with_dates_as_text(value: Any, depth: int = 0) -> Any:
    """Stops at the depth limit, which the option's reader then reports."""
    if isinstance(value, dict) and depth <= MAX_DEPTH:
        return {key: with_dates_as_text(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth <= MAX_DEPTH:
        return [with_dates_as_text(item, depth + 1) for item in value]
    return value.isoformat() if isinstance(value, date | time) else value


def toml_key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else toml_value(name)


def toml_value(value: object) -> str:
    """Text, a number, a boolean or a table. Control characters are escaped for the terminal."""
    if isinstance(value, dict):
        entries = (f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items())
        return f"{{ {', '.join(entries)} }}"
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
