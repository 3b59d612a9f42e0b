"""One field of an expression, turned into what the search needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_

from whenabouts.messages import Message
from whenabouts.rules.cron.days import days_of_value, special_days
from whenabouts.rules.cron.terms import FieldSpec, Span, Term, is_hashed, read_terms
from whenabouts.rules.draws import seeded_below


@dataclass(frozen=True, eq=False, slots=True)
class Field:
    """Compared by identity, which makes it a cheap key for the caches below."""

    unit: FieldSpec
    text: str
    terms: tuple[Term, ...]
    starred: bool
    hashed: bool
    warnings: tuple[Message, ...]


@lru_cache(maxsize=2048)
def read_field(unit: FieldSpec, text: str) -> Field:
    terms = read_terms(unit, text)
    warnings = tuple(
        Message("cron.large_step", field=unit.title, step=term.step, size=unit.size)
        for term in terms
        if isinstance(term, Span) and term.step and term.step > unit.size
    )
    return Field(unit, text, terms, text[0] in "*?", any(map(is_hashed, terms)), warnings)


def values_of(field: Field, seed: bytes | None = None) -> list[int]:
    """What the spans stand for, in order. Hashed ones are left out when there is no seed."""
    values: set[int] = set()
    draws = 0
    for term in field.terms:
        if not isinstance(term, Span):
            continue
        choices = _choices(field.unit, term)
        if not term.hashed:
            values.update(choices[0])
        elif seed is not None:
            label = f"cron:{field.unit.name}:{draws}"
            values.update(choices[seeded_below(seed, label, len(choices))])
            draws += 1
    return sorted(values)


@lru_cache(maxsize=2048)
def ladder_of(field: Field, seed: bytes | None) -> tuple[int, ...]:
    """Entry `n` is the first value from `n` on, counted into the next round if it must be."""
    values = values_of(field, seed)
    ladder: list[int] = []
    for value in (*values, values[0] + field.unit.size):
        ladder += [value] * (value + 1 - len(ladder))
    return tuple(ladder)


@lru_cache(maxsize=2048)
def days_of(field: Field, seed: bytes | None) -> int:
    specials = (special_days(term) for term in field.terms if not isinstance(term, Span))
    return reduce(or_, specials, _days_of_values(field.unit, values_of(field, seed)))


def possible_days(field: Field) -> list[list[int]]:
    """For the fixed terms together, then for each hashed one: every set of days it could be."""
    return [[days_of(field, None)]] + [
        [_days_of_values(field.unit, values) for values in _choices(field.unit, term)]
        for term in field.terms
        if isinstance(term, Span) and term.hashed
    ]


def _days_of_values(unit: FieldSpec, values: Iterable[int]) -> int:
    return reduce(or_, (days_of_value(unit, value) for value in values), 0)


@lru_cache(maxsize=512)
def _choices(unit: FieldSpec, span: Span) -> list[list[int]]:
    return span.choices(unit)
