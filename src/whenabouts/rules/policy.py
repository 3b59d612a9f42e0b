"""A job's policy, with its defaults."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whenabouts.rules.instants import DAY, END_OF_TIME, SECOND

MAX_CRASH_RERUNS = 3
HISTORY_ALWAYS_KEPT = 1_000


@dataclass(frozen=True, slots=True)
class Policy:
    grace: int | None = None
    checkout_grace: int | None = None
    checkout_needs_checkin: bool = False
    catch_up: str = "latest"
    overlap: str = "skip"
    attempts: int = 1
    backoff: int = 30 * SECOND
    backoff_factor: float = 1
    timeout: int | None = None
    on_crash: str = "rerun"
    pause_after: int | None = None
    queue: str = "default"
    notify: Sequence[str] = ()
    notify_on: Sequence[str] = ("failure", "missed")
    ping: str | None = None
    keep_history: int = 90 * DAY
    remove_after: int | None = None
    env_file: str | None = None
    group: str | None = None
    group_limit: int | None = None
    group_rate: tuple[int, int] | None = None

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Policy":
        lengths = ("grace", "checkout_grace", "keep_history")
        unlimited = {name: END_OF_TIME for name in lengths if values.get(name) == "unlimited"}
        return cls(**{**values, **unlimited})

    @property
    def places(self) -> int | None:
        """The job starts only while fewer attempts of its group than this are running."""
        return self.group_limit or (None if self.group_rate else 1)

    def retry_delay(self, failures: int) -> int:
        """The wait after this many failed attempts."""
        try:
            return round(self.backoff * math.pow(self.backoff_factor, failures - 1))
        except OverflowError:
            return END_OF_TIME if self.backoff else 0
