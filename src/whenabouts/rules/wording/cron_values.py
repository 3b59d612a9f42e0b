"""Any cron field as a list of numbers, for when no shorter phrase fits."""

from itertools import pairwise

from whenabouts.messages import Message
from whenabouts.rules.cron.fields import Field, values_of
from whenabouts.rules.cron.terms import Span
from whenabouts.rules.wording.phrases import Words, runs, with_and

_MAX_LISTED = 4


def hashed_spans(field: Field) -> list[Span]:
    return [term for term in field.terms if isinstance(term, Span) and term.hashed]


def matches_all(field: Field) -> bool:
    return len(values_of(field)) == field.unit.size


def stride(values: list[int]) -> int | None:
    """The distance between neighbours, if it is always the same."""
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


def listed(field: Field, form: str = "{}") -> Words:
    """`1–5 and 30`, `1, 3, …, 31`, `a seeded one of 0–7`."""
    values = values_of(field)
    show = form.format
    parts: list[Words]
    if len(values) > _MAX_LISTED and stride(values) not in (None, 1):
        parts = [f"{show(values[0])}, {show(values[1])}, …, {show(values[-1])}"]
    else:
        parts = [show(a) if a == b else f"{show(a)}–{show(b)}" for a, b in runs(values)]
    return with_and(parts + [seeded(span, span.first, span.last) for span in hashed_spans(field)])


def seeded(span: Span, first: Words | int, last: Words | int) -> Message:
    if span.step:
        return Message("words.seeded_steps", step=span.step, first=first, last=last)
    return Message("words.seeded_one", first=first, last=last)
