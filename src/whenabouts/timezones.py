"""Loading a zone's rules from the newer of the system's data and the `tzdata` package.

The `zoneinfo` module is left as it is, since the program that embeds us uses it too.
"""

import io
import os
import struct
import zoneinfo
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import tzdata  # type: ignore[import-untyped]

_TZIF_HEADER = struct.Struct(">20x6L")


class ZoneData(NamedTuple):
    version: str
    folder: str | None = None
    """The system's folder; None for the package."""


class _PackageZone(ZoneInfo):
    def __reduce__(self) -> tuple[Any, ...]:
        # A zone that was read from a file cannot otherwise be pickled or copied.
        return load_zone, (self.key,)


@cache
def load_zone(name: str) -> ZoneInfo:
    """Raises what `ZoneInfo(name)` does for a name that is not known."""
    usual, path = ZoneInfo(name), _system_file(name)
    packaged = _packaged(name)
    if path is None or packaged is None:
        return usual
    if newest_data().folder and not is_overwritten(name):
        return usual
    zone = _PackageZone.from_file(io.BytesIO(packaged), name)
    with open(path, "rb") as file:
        system = file.read()
    # Python compares times in one zone by the zone's identity, so the usual object is preferred.
    return usual if _same_rules(usual, system, zone, packaged) else zone


@cache
def newest_data() -> ZoneData:
    """System data that does not state its version counts as the older."""
    for folder in zoneinfo.TZPATH:
        for name in ("tzdata.zi", "+VERSION"):
            with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
                version = file.readline().decode(errors="replace").removeprefix("# version").strip()
                if version[:4].isdigit() and version > tzdata.IANA_VERSION:
                    return ZoneData(version, folder)
                return ZoneData(tzdata.IANA_VERSION)
    return ZoneData(tzdata.IANA_VERSION)


def is_overwritten(name: str) -> bool:
    """Whether the system's file for this name may hold some other zone.

    A file mounted or copied over /etc/localtime lands on the file that it links to, usually UTC.
    """
    path = _system_file(name)
    is_mounted = path is not None and os.path.ismount(os.path.realpath(path))
    return is_mounted or _packaged(name) == _packaged("UTC")


def _system_file(name: str) -> str | None:
    paths = (os.path.join(folder, name) for folder in zoneinfo.TZPATH)
    return next(filter(os.path.isfile, paths), None)


def _packaged(name: str) -> bytes | None:
    with suppress(OSError), open(os.path.join(tzdata.__path__[0], "zoneinfo", name), "rb") as file:
        return file.read()
    return None


def _same_rules(one: ZoneInfo, one_file: bytes, other: ZoneInfo, other_file: bytes) -> bool:
    """Since 1970. A file lists clock changes, and its last line is the rule for later years."""
    if one_file.splitlines()[-1] != other_file.splitlines()[-1]:
        return False
    changes = {at for at in (*_clock_changes(one_file), *_clock_changes(other_file)) if at > 0}
    return all(
        datetime.fromtimestamp(at, one).utcoffset() == datetime.fromtimestamp(at, other).utcoffset()
        for change in changes
        for at in (change - 1, change)
    )


def _clock_changes(data: bytes) -> tuple[int, ...]:
    """The 64-bit times of a TZif file (RFC 8536), which follow a block of 32-bit ones."""
    utc, standard, leaps, times, types, letters = _TZIF_HEADER.unpack_from(data)
    second = _TZIF_HEADER.size + 5 * times + 6 * types + letters + 8 * leaps + standard + utc
    count = _TZIF_HEADER.unpack_from(data, second)[3]
    return struct.unpack_from(f">{count}q", data, second + _TZIF_HEADER.size)
