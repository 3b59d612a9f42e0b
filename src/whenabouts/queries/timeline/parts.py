"""What a job's lane on a timeline is made of. Times are instants."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from whenabouts.rules.instants import MINUTES_A_DAY, wall_minute
from whenabouts.rules.statuses import MISSES

DRAWN, EXAMPLE, MISSED = "drawn", "example", "missed"
WAITED, WAITING = "waited", "waiting"
MAX_COUNTED = 12
"""A cell's moments are counted up to this, so a busy job costs no more than a calm one."""


def sign_of(outcome: str, reason: str | None) -> str:
    """An outcome's shape on every page. A skip that nobody planned has one of its own."""
    return MISSED if reason in MISSES else outcome


@dataclass(frozen=True)
class Period:
    """Whole days in one zone."""

    first: date
    days: int
    zone: ZoneInfo

    def at(self, minute: int) -> int:
        """The instant of a wall minute, counted from the first midnight."""
        return wall_minute(self.first.toordinal(), minute, self.zone)

    @property
    def start(self) -> int:
        return self.at(0)

    @property
    def end(self) -> int:
        return self.at(self.days * MINUTES_A_DAY)

    @cached_property
    def cells(self) -> list[tuple[int, int]]:
        """The stretches in which moments are counted when there are too many to draw."""
        step = 20 if self.days == 1 else 120
        edges = {self.at(minute) for minute in range(0, self.days * MINUTES_A_DAY + 1, step)}
        return list(pairwise(sorted(edges)))

    def cell_of(self, instant: int) -> tuple[int, int]:
        return self.cells[bisect_right(self.cells, instant, key=lambda cell: cell[0]) - 1]


class Mark(NamedTuple):
    at: int
    state: str
    """An outcome's sign, `DRAWN` or `EXAMPLE`."""
    kind: str | None = None
    note: str | None = None
    attempt: int = 1


class Stretch(NamedTuple):
    start: int
    end: int
    reason: str = ""
    name: str = ""
    dates: tuple[date, date] | None = None
    """The first and last of some closed days, which may reach beyond what is drawn of them."""


class Cell(NamedTuple):
    start: int
    end: int
    state: str
    number: int
    is_whole: bool
    """False when there may be more than `number`."""


@dataclass
class Lane:
    name: str
    words: str
    """The schedule in words, or why the job cannot be read."""
    status: str
    zone: ZoneInfo | None = None
    in_chain: bool = False
    depth: int = 0
    """How many of the job's ancestors are drawn above it."""
    group: str | None = None
    waits: list[Stretch] = field(default_factory=list)
    """Time spent waiting for a group."""
    bands: list[Stretch] = field(default_factory=list)
    closures: list[Stretch] = field(default_factory=list)
    sessions: list[Stretch] = field(default_factory=list)
    skips: list[Stretch] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
