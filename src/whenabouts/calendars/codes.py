"""The codes of countries, regions and markets that the `holidays` package knows."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_LONGEST_CODE = 80
_LONGEST_REGION_CODE = 3
_SUGGESTIONS = 3


@lru_cache(maxsize=1024)
def read_code(text: str, other_names: tuple[str, ...] = ()) -> str:
    """The usual spelling, such as `DE-BY`. `other_names` are only for suggestions."""
    word = " ".join(text[:_LONGEST_CODE].upper().replace("_", " ").replace("-", " ").split())
    head, _, tail = word.partition(" ")
    place = _places().get(head)
    if place is None:
        choices = {**_place_names(), **_places(), **{name.upper(): name for name in other_names}}
        close = nearest(word, choices) or nearest(head, choices)
        key = "calendar.near_code" if close else "calendar.unknown_code"
        raise ScheduleError(Message(key, nearest=close))
    return f"{place}-{_read_region(place, tail)}" if tail else place


def check_categories(code: str, categories: Iterable[str]) -> None:
    known = sorted(entity_class(code).supported_categories)
    for category in categories:
        if category not in known:
            close = nearest(category, {name: name for name in known})
            key = "calendar.near_category" if close else "calendar.unknown_category"
            raise ScheduleError(Message(key, code=code, nearest=close, choices=known))


@cache
def entity_class(code: str) -> Any:
    import holidays

    return getattr(holidays, code.partition("-")[0]).get_entity()


def nearest(word: str, meanings: Mapping[str, str], likeness: float = 0.5) -> list[str]:
    """What the spellings closest to `word` stand for."""
    import difflib

    if word in meanings:
        return [meanings[word]]
    close = difflib.get_close_matches(word[:_LONGEST_CODE], meanings, 2 * _SUGGESTIONS, likeness)
    return list(dict.fromkeys(meanings[spelling] for spelling in close))[:_SUGGESTIONS]


def _read_region(place: str, word: str) -> str:
    entity = entity_class(place)
    spellings = {**entity.subdivisions_aliases, **{code: code for code in entity.subdivisions}}
    regions: dict[str, str] = {
        name.upper().replace("-", " ").replace("_", " "): code for name, code in spellings.items()
    }
    if word in regions:
        return regions[word]
    if not regions:
        raise ScheduleError(Message("calendar.no_regions", code=place))
    # Names in two languages are a little alike by chance, as Bavaria and Saarland are.
    likeness = 0.5 if len(word) <= _LONGEST_REGION_CODE else 0.75
    close = [f"{place}-{code}" for code in nearest(word, regions, likeness)]
    key = "calendar.near_region" if close else "calendar.unknown_region"
    raise ScheduleError(Message(key, code=place, nearest=close, choices=list(entity.subdivisions)))


@cache
def _places() -> dict[str, str]:
    """A country goes by its two letters; a market keeps the code that was asked for."""
    from holidays.registry import COUNTRIES, FINANCIAL

    markets = {code.upper(): code for _, *codes in FINANCIAL.values() for code in codes}
    return markets | {code: codes[0] for _, *codes in COUNTRIES.values() for code in codes}


@cache
def _place_names() -> dict[str, str]:
    from holidays.registry import COUNTRIES

    return {name.upper().replace("_", " "): entry[1] for name, entry in COUNTRIES.items()}
