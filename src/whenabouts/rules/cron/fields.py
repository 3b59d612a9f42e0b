"""One field of an expression, turned into what the search needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_

from whenabouts.messages import Message
from whenabouts.rules.cron.days import days_of_value, special_days
from whenabouts.rules.cron.terms import FieldSpec, SpecialDay, ValueRange, read_terms
from whenabouts.rules.draws import seeded_below

_choices = lru_cache(maxsize=512)(ValueRange.choices)


@dataclass(frozen=True, eq=False, slots=True)
class Field:
    """Compared by identity, which makes it a cheap key for the caches below."""

    spec: FieldSpec
    text: str
    ranges: tuple[ValueRange, ...]
    specials: tuple[SpecialDay, ...]
    starred: bool
    """The text starts with `*` or `?`."""
    hashed: tuple[ValueRange, ...]
    """The ranges that a seed chooses from."""
    warnings: tuple[Message, ...]


@lru_cache(maxsize=2048)
def read_field(spec: FieldSpec, text: str) -> Field:
    ranges, specials = read_terms(spec, text)
    warnings = tuple(
        Message("cron.large_step", field=spec.title, step=span.step, size=spec.size)
        for span in ranges
        if span.step and span.step > spec.size
    )
    hashed = tuple(span for span in ranges if span.hashed)
    return Field(spec, text, ranges, specials, text[0] in "*?", hashed, warnings)


def values_of(field: Field, seed: bytes | None = None) -> list[int]:
    """What the ranges stand for, in order. Hashed ones are left out when there is no seed."""
    values: set[int] = set()
    for span in field.ranges:
        if not span.hashed:
            values.update(_choices(span, field.spec)[0])
    if seed is not None:
        for draw, span in enumerate(field.hashed):
            choices, label = _choices(span, field.spec), f"cron:{field.spec.name}:{draw}"
            values.update(choices[seeded_below(seed, label, len(choices))])
    return sorted(values)


@lru_cache(maxsize=2048)
def next_value_table(field: Field, seed: bytes | None) -> tuple[int, ...]:
    """Entry `n` is the first value from `n` on. After the last one, minute 5 counts as 65."""
    values = values_of(field, seed)
    table: list[int] = []
    for value in (*values, values[0] + field.spec.size):
        table += [value] * (value + 1 - len(table))
    return tuple(table)


@lru_cache(maxsize=2048)
def days_of(field: Field, seed: bytes | None) -> int:
    specials = map(special_days, field.specials)
    return reduce(or_, specials, _days_of_values(field.spec, values_of(field, seed)))


def possible_days(field: Field) -> list[list[int]]:
    """For the fixed terms together, then for each hashed one: every set of days it could be."""
    return [[days_of(field, None)]] + [
        [_days_of_values(field.spec, values) for values in _choices(span, field.spec)]
        for span in field.hashed
    ]


def _days_of_values(spec: FieldSpec, values: Iterable[int]) -> int:
    return reduce(or_, (days_of_value(spec, value) for value in values), 0)
