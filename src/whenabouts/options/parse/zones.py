"""Time zones by name."""

import os
import re
import time
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

from whenabouts.errors import ScheduleError
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import nearest, read_named, refusal
from whenabouts.timezones import is_overwritten, load_zone

_UTC_NAMES = {"utc", "etc/utc", "z", "gmt", "etc/gmt", "zulu", "uct", "etc/uct", "universal"}
_OFFSET = re.compile(r"(?:utc|gmt)?_?([+\u2212-])_?([0-9]{1,2})(?::?([0-9]{2}))?")
# Abbreviations are refused as ambiguous, even those in the tz database: its EST has no summer
# time, while its CET has.
_ABBREVIATIONS = {
    "aest aedt": ["Australia/Sydney", "Australia/Brisbane"],
    "bst": ["Europe/London", "Asia/Dhaka"],
    "cet cest met": ["Europe/Berlin", "Europe/Paris"],
    "cst cdt ct": ["America/Chicago", "Asia/Shanghai"],
    "eet eest": ["Europe/Athens", "Europe/Helsinki"],
    "est edt et": ["America/New_York"],
    "hst": ["Pacific/Honolulu"],
    "ist": ["Asia/Kolkata", "Asia/Jerusalem", "Europe/Dublin"],
    "jst": ["Asia/Tokyo"],
    "kst": ["Asia/Seoul"],
    "msk мск": ["Europe/Moscow"],
    "mst mdt mt": ["America/Denver", "America/Phoenix"],
    "pst pdt pt": ["America/Los_Angeles"],
    "wet west": ["Europe/Lisbon"],
}


def find_zone(value: object) -> str:
    """The IANA name, spelt as the tz database spells it."""
    if isinstance(value, tzinfo):
        value = "UTC" if value == UTC else getattr(value, "key", getattr(value, "zone", None))
    if not isinstance(value, str):
        raise refusal("not_zone")
    return _find(value)


def zone_names() -> list[str]:
    """Those that name a place, and UTC."""
    return ["UTC", *sorted(name for name in _index().values() if "/" in name)]


def default_zone() -> str:
    chosen = os.environ.get("WHENABOUTS_TIMEZONE", "").strip()
    if not chosen:
        return _machine_zone(os.environ.get("TZ", ""))
    return read_named("WHENABOUTS_TIMEZONE", chosen, _find)


@cache
def _machine_zone(variable: str) -> str:
    name = _listed(variable.lstrip(":").lower())
    if name is None:
        import tzlocal

        try:
            name = _listed((tzlocal.get_localzone_name() or "").lower())
        except (LookupError, ValueError, OSError):
            name = None
        # /etc/timezone may be stale, and it is still found when TZ holds a rule such as JST-9.
        if name and not _matches_local_time(name):
            name = None
    if name is None and (time.timezone or time.daylight):
        raise refusal("machine_zone")
    return name or "UTC"


def _matches_local_time(name: str) -> bool:
    # Local time follows the system's data, even where the package's is newer.
    zones = [load_zone(name), *([] if is_overwritten(name) else [ZoneInfo(name)])]
    year_ahead = [time.time() + week * 7 * 86_400 for week in range(53)]
    local = [datetime.fromtimestamp(at, UTC).astimezone().utcoffset() for at in year_ahead]
    return any(
        local == [datetime.fromtimestamp(at, zone).utcoffset() for at in year_ahead]
        for zone in zones
    )


@lru_cache(maxsize=1024)
def _find(text: str) -> str:
    key = "/".join("_".join(part.split()) for part in read_word(text).lower().split("/"))
    for abbreviations, zones in _ABBREVIATIONS.items():
        if key in abbreviations.split():
            raise refusal("zone_abbreviation", zones=zones)
    if offset := _OFFSET.fullmatch(key):
        raise _offset_refusal(offset[1] == "+", int(offset[2]), int(offset[3] or 0))
    if name := _listed(key):
        return name
    if close := _closest(key):
        raise refusal("near_zone", zones=close)
    raise refusal("not_zone")


def _listed(key: str) -> str | None:
    return "UTC" if key in _UTC_NAMES else _index().get(key)


@cache
def _index() -> dict[str, str]:
    """tzdata lists its names in one small file, which spares a walk through the zone files."""
    import tzdata  # type: ignore[import-untyped]

    with open(os.path.join(tzdata.__path__[0], "zones"), encoding="utf-8") as file:
        return {name.lower(): name for name in file.read().split() if name != "Factory"}


def _offset_refusal(east: bool, hours: int, minutes: int) -> ScheduleError:
    fixed = _listed(f"etc/gmt{'-' if east else '+'}{hours}" if hours else "utc")
    if fixed and not minutes:
        return refusal("zone_whole_offset", zone=fixed)
    return refusal("zone_offset")


def _closest(key: str) -> list[str]:
    cities = {lower.rpartition("/")[2]: name for lower, name in _index().items()}
    city = key.rpartition("/")[2]
    if city in cities:
        return [cities[city]]
    if "/" in key:
        return [_index()[lower] for lower in nearest(key, _index(), 3)]
    return [cities[lower] for lower in nearest(city, cities, 3)]
