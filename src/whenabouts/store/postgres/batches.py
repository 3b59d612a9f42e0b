"""A batch of rows as the parameters of one statement: an array for each column that varies."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from whenabouts.store.schema import integer_columns

# The hooks are for subclasses, such as a framework's own kind of text.
_INTEGERS_AS_JSON = msgspec.json.Encoder(enc_hook=int)
_TEXTS_AS_JSON = msgspec.json.Encoder(enc_hook=str.__str__)
_CONTROL_ESCAPE = re.compile(r"\\[bfnrtu]")


class Batch(NamedTuple):
    expressions: list[str]
    """One for each column. Selecting them gives the rows, in order."""
    parameters: list[Any]


def batch_of(table: str, columns: Sequence[str], rows: Sequence[Any]) -> Batch:
    """A value that all the rows share is sent once, which costs both sides less."""
    batch, integers = Batch([], []), integer_columns(table)
    for column in columns:
        values, is_integer = list(map(attrgetter(column), rows)), column in integers
        kind = "bigint" if is_integer else "text"
        # Without one array, rows that are all alike would be selected as a single row.
        is_first_of_many = len(rows) > 1 and not batch.expressions
        if is_first_of_many or values.count(values[0]) < len(values):
            batch.expressions.append(f"unnest(?::{kind}[])")
            batch.parameters.append(
                array_of_integers(values) if is_integer else array_of_texts(values)
            )
        else:
            batch.expressions.append(f"?::{kind}")
            batch.parameters.append(_plain(values[0], is_integer))
    return batch


def _plain(value: Any, is_integer: bool) -> int | str | None:
    """psycopg would send a member of an enum by its name."""
    if value is None:
        return None
    return int(value) if is_integer else str.__str__(value)


# Arrays are written here, as parameters, because psycopg adapts a list item by item in Python.


class Array(str):
    items: Sequence[Any]
    """For a driver that cannot take an array as text."""


def _array(text: str, items: Sequence[Any]) -> Array:
    array = Array("{" + text + "}")
    array.items = items
    return array


def array_of_integers(values: Sequence[int | None]) -> str:
    text = _INTEGERS_AS_JSON.encode(values)[1:-1].decode()
    return _array(text.replace("true", "1").replace("false", "0"), values)


def array_of_texts(values: Sequence[str | None]) -> str:
    text = _TEXTS_AS_JSON.encode(values)[1:-1].decode()
    # JSON quotes a text as PostgreSQL does, and far sooner, unless it has a control character.
    if _CONTROL_ESCAPE.search(text):
        text = ",".join("NULL" if value is None else _quoted(value) for value in values)
    return _array(text, values)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\0", "\ufffd") + '"'
