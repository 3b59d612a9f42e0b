"""One field of an expression, turned into what the search needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_

from whenabouts.messages import Message
from whenabouts.rules.cron.days import days_of_value, special_days
from whenabouts.rules.cron.terms import FieldSpec, Term, ValueRange, is_hashed, read_terms
from whenabouts.rules.draws import seeded_below


@dataclass(frozen=True, eq=False, slots=True)
class Field:
    """Compared by identity, which makes it a cheap key for the caches below."""

    spec: FieldSpec
    text: str
    terms: tuple[Term, ...]
    starred: bool
    """The text starts with `*` or `?`."""
    hashed: bool
    warnings: tuple[Message, ...]


@lru_cache(maxsize=2048)
def read_field(spec: FieldSpec, text: str) -> Field:
    terms = read_terms(spec, text)
    warnings = tuple(
        Message("cron.large_step", field=spec.title, step=term.step, size=spec.size)
        for term in terms
        if isinstance(term, ValueRange) and term.step and term.step > spec.size
    )
    return Field(spec, text, terms, text[0] in "*?", any(map(is_hashed, terms)), warnings)


def values_of(field: Field, seed: bytes | None = None) -> list[int]:
    """What the ranges stand for, in order. Hashed ones are left out when there is no seed."""
    values: set[int] = set()
    draws = 0
    for term in field.terms:
        if not isinstance(term, ValueRange):
            continue
        choices = _choices(field.spec, term)
        if not term.hashed:
            values.update(choices[0])
        elif seed is not None:
            label = f"cron:{field.spec.name}:{draws}"
            values.update(choices[seeded_below(seed, label, len(choices))])
            draws += 1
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
    specials = (special_days(term) for term in field.terms if not isinstance(term, ValueRange))
    return reduce(or_, specials, _days_of_values(field.spec, values_of(field, seed)))


def possible_days(field: Field) -> list[list[int]]:
    """For the fixed terms together, then for each hashed one: every set of days it could be."""
    return [[days_of(field, None)]] + [
        [_days_of_values(field.spec, values) for values in _choices(field.spec, term)]
        for term in field.terms
        if isinstance(term, ValueRange) and term.hashed
    ]


def _days_of_values(spec: FieldSpec, values: Iterable[int]) -> int:
    return reduce(or_, (days_of_value(spec, value) for value in values), 0)


@lru_cache(maxsize=512)
def _choices(spec: FieldSpec, span: ValueRange) -> list[list[int]]:
    return span.choices(spec)
