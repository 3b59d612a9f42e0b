"""Countries, regions and markets in the `holidays` package: their codes and their days off."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache, lru_cache
from typing import Any

from whenabouts.calendars.loading import CalendarNotReady, NotLoaded, current_choice
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_MAX_CODE_LENGTH = 80
_MAX_REGION_CODE_LENGTH = 3
_MAX_SUGGESTIONS = 3

# These countries move days off by a decree each year, so a year after the last known decree is
# incomplete. Other countries do it rarely or no longer.
_YEARLY_DECREES = frozenset({"AZ", "BY", "CN", "HU", "RU", "VN"})
_YEARS_COMPARED = 4
_MAX_YEARS_KEPT = 2048
# The package loads its countries lazily, which is not safe from two threads at once.
_LOCK = threading.Lock()


@lru_cache(maxsize=1024)
def read_code(text: str, other_names: tuple[str, ...] = ()) -> str:
    """The usual spelling, such as `DE-BY`. `other_names` are only for suggestions."""
    word = " ".join(text[:_MAX_CODE_LENGTH].upper().replace("_", " ").replace("-", " ").split())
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
            close = nearest(category, {name: name for name in known}, cutoff=0.75)
            key = "calendar.near_category" if close else "calendar.unknown_category"
            raise ScheduleError(Message(key, code=code, nearest=close, choices=known))


@cache
def entity_class(code: str) -> Any:
    import holidays

    return getattr(holidays, code.partition("-")[0]).get_entity()


def nearest(word: str, meanings: Mapping[str, str], cutoff: float = 0.5) -> list[str]:
    """What the spellings closest to `word` stand for."""
    import difflib

    if word in meanings:
        return [meanings[word]]
    close = difflib.get_close_matches(
        word[:_MAX_CODE_LENGTH], meanings, 2 * _MAX_SUGGESTIONS, cutoff
    )
    return list(dict.fromkeys(meanings[spelling] for spelling in close))[:_MAX_SUGGESTIONS]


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
    cutoff = 0.5 if len(word) <= _MAX_REGION_CODE_LENGTH else 0.75
    close = [f"{place}-{code}" for code in nearest(word, regions, cutoff)]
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


@dataclass(frozen=True)
class HolidayYear:
    names: Mapping[date, str] = field(default_factory=dict)
    working: frozenset[date] | None = None
    """None when the package has nothing for the year."""
    problem: Message | None = None
    russian_names: Mapping[date, str] = field(default_factory=dict)


_years: dict[tuple[str, tuple[str, ...], int], HolidayYear] = {}


def holiday_year(code: str, categories: tuple[str, ...], year: int) -> HolidayYear:
    key = (code, categories, year)
    if known := _years.get(key):
        return known
    if current_choice() is NotLoaded.RAISE:
        raise CalendarNotReady(key, lambda: holiday_year(*key))
    if current_choice() is NotLoaded.FALL_BACK:
        return HolidayYear(problem=Message("calendar.not_loaded", source=code))
    with _LOCK:
        try:
            found = _years.get(key) or _read_year(*key)
        except Exception as error:
            # A stored code may be one that this version of the package has dropped.
            cause = f"{type(error).__name__}: {error}"
            found = HolidayYear(problem=Message("calendar.data_failed", code=code, cause=cause))
        if len(_years) >= _MAX_YEARS_KEPT:
            del _years[next(iter(_years))]
        _years[key] = found
        return found


def _read_year(code: str, categories: tuple[str, ...], year: int) -> HolidayYear:
    entity = entity_class(code)
    first, last = entity.start_year, entity.end_year
    if not first <= year <= last:
        problem = Message("calendar.no_data", code=code, year=year, first=first, last=last)
        return HolidayYear(problem=problem)
    data = _load(code, categories, _around(year))
    ordinals = range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())
    days = [date.fromordinal(ordinal) for ordinal in ordinals]
    own = {day: data[day] for day in days if day in data}
    shared = _shared_by_regions(code, categories, year, own)
    russian: dict[date, str] = {}
    if "ru" in entity.supported_languages:
        for place in [f"{code}-{entity.subdivisions[0]}", code] if shared else [code]:
            russian.update(_load(place, categories, _around(year), "ru"))
    return HolidayYear(
        shared | own,
        frozenset(day for day in days if data.is_working_day(day) and day not in shared),
        _past_decrees(code, data, year) or _past_lunar_dates(code, categories, data, year),
        russian,
    )


def _around(year: int) -> range:
    """A day may be moved across New Year."""
    return range(year - 1, year + 2)


def _shared_by_regions(
    code: str, categories: tuple[str, ...], year: int, own: Mapping[date, str]
) -> dict[date, str]:
    """Holidays that a country lacks in the package, although each of its regions has them."""
    regions = () if "-" in code else entity_class(code).subdivisions
    # A lone region is an exception that the package lists, not the whole country.
    if len(regions) < 2:
        return {}
    each = (_load(f"{code}-{region}", categories, _around(year)) for region in regions)
    shared = {day: name for day, name in next(each).items() if day.year == year and day not in own}
    while shared and (region := next(each, None)) is not None:
        shared = {day: name for day, name in shared.items() if day in region}
    return shared


def _load(
    code: str, categories: tuple[str, ...], years: Iterable[int], language: str | None = None
) -> Any:
    entity = entity_class(code)
    if language is None:
        language = entity.default_language or ""
        if not language.startswith("en") and "en_US" in entity.supported_languages:
            language = "en_US"
    # India warns of years past its tables, which the verdict reports in its own way.
    warnings.filterwarnings("ignore", "Requested Holidays are available only", UserWarning)
    return entity(
        subdiv=code.partition("-")[2] or None,
        years=years,
        expand=False,
        language=language or None,
        categories=categories or None,
    )


def _past_decrees(code: str, data: Any, year: int) -> Message | None:
    country = getattr(data.parent_entity or data, "country", None)
    if country not in _YEARLY_DECREES:
        return None
    last = max(entity_class(country)().special_public_holidays)
    if year <= last:
        return None
    return Message("calendar.no_moved_days", code=code, year=year, last=last)


def _past_lunar_dates(
    code: str, categories: tuple[str, ...], data: Any, year: int
) -> Message | None:
    """A problem only if a holiday disappears after a lunar table ends; some tables are unused."""
    for last in sorted(_lunar_table_ends(data)):
        if last >= year:
            break
        before = range(last - _YEARS_COMPARED + 1, last + 1)
        earlier = _load(code, categories, before)
        yearly_names = set.intersection(*(_names_in(earlier, past) for past in before))
        if yearly_names - _names_in(data, year):
            return Message("calendar.no_lunar_dates", code=code, year=year, last=last)
    return None


def _lunar_table_ends(data: Any) -> Iterable[int]:
    """For each lunar calendar in use, the year in which most of its tables end."""
    for attribute, calendar in vars(data).items():
        if attribute.endswith("_calendar"):
            tables = [getattr(calendar, name) for name in dir(calendar) if name.endswith("_DATES")]
            if ends := [max(table) for table in tables if isinstance(table, dict) and table]:
                yield Counter(ends).most_common(1)[0][0]


def _names_in(data: Any, year: int) -> set[str]:
    """Without remarks such as "(estimated)", which come and go."""
    days = [day for day in data if day.year == year]
    return {name.partition(" (")[0] for day in days for name in data.get_list(day)}
