"""A table by weekday in words."""

from collections.abc import Callable, Sequence
from typing import Any

from whenabouts.messages import Message
from whenabouts.rules.week_tables import EVE, is_table, weekday_groups
from whenabouts.rules.wording.phrases import Words, runs, spaced, with_and


def table_words(value: Any, words: Callable[[Any], Words]) -> Words:
    """Each entry followed by its days. A plain value has no days."""
    if not is_table(value):
        return words(value)
    parts = [spaced([words(entry), _weekdays(days)]) for days, entry in weekday_groups(value)]
    if EVE in value:
        parts.append(spaced([words(value[EVE]), Message("words.on_eves")]))
    return with_and(parts)


def _weekdays(weekdays: Sequence[int]) -> Words:
    if len(weekdays) == 7:
        return Message("words.each_d")
    numbers = [weekday + 1 for weekday in weekdays]
    (first, last), *others = runs(numbers)
    if first < last and not others:
        start, end = Message(f"words.weekday_from_{first}"), Message(f"words.weekday_to_{last}")
        return Message("words.weekday_range", first=start, last=end)
    names = with_and([Message(f"words.weekday_at_{number}") for number in numbers])
    return Message("words.weekday_list", names=names)
