"""What an operator allows one owner."""

from dataclasses import dataclass
from datetime import timedelta

from whenabouts.options.parse.moments import length_of
from whenabouts.options.parse.ranges import read_hours
from whenabouts.options.parse.values import read_count
from whenabouts.options.problems import read_named
from whenabouts.rules.instants import SECOND


@dataclass(frozen=True, kw_only=True)
class Limits:
    """No argument of any tool lifts these. A bad value raises `ScheduleError`."""

    max_jobs: int = 20
    """Active or paused at once."""
    min_interval: str | timedelta = "5m"
    """Between one job's slots."""
    max_per_day: int = 100
    """Attempts at delivery in any 24 hours. The rest wait."""
    hours: str | None = None
    """When the owner may be woken, such as `"08:00..22:00"`. None is all day."""
    lifetime: str | timedelta = "366d"
    """How far ahead a job may reach."""
    max_prompt: int = 8_000
    """In characters."""

    def __post_init__(self) -> None:
        for name in ("max_jobs", "max_per_day", "max_prompt"):
            object.__setattr__(self, name, read_named(name, getattr(self, name), read_count))
        read_named("min_interval", self.min_interval, length_of(0))
        read_named("lifetime", self.lifetime, length_of(SECOND))
        if self.hours is not None:
            read_named("hours", self.hours, read_hours)
