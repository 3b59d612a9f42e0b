"""Finding text in a job's name, in any case. The databases know the cases of ASCII only."""

from functools import cache

from whenabouts.store.sql import Sql

_LONGEST = 1_000
"""More than any name has, and less than the longest pattern that a database takes."""
_END_OF_CASED_LETTERS = 0x1F000


def name_holds(sql: Sql, search: str) -> tuple[str, str]:
    """A condition, and its one parameter."""
    text = search[:_LONGEST].encode(errors="replace").decode().replace("\0", "\ufffd")
    if text.isascii():
        escaped = text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        return "lower(name) LIKE ? ESCAPE '!'", f"%{escaped.lower()}%"
    cases = _cases()
    return f"name {sql.matches}", sql.pattern([cases.get(c.casefold(), c) for c in text])


@cache
def _cases() -> dict[str, str]:
    """Every case of each letter, by its folded form. Some have three, such as sigma."""
    cases: dict[str, str] = {}
    for letter in map(chr, range(_END_OF_CASED_LETTERS)):
        if (folded := letter.casefold()) != letter:
            cases[folded] = cases.get(folded, folded if len(folded) == 1 else "") + letter
    return cases
