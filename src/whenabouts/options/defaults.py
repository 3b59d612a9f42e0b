"""What a job takes from its surroundings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from whenabouts.calendars.definition import normalise_calendar


@dataclass
class Defaults:
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Values, as given, for the options that a job leaves out."""
    calendars: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    folder: str | None = None
    """Where relative paths start and functions are imported from; None is the working folder."""
    secret: bytes | None = field(default=None, repr=False)

    def calendar(self, value: Any) -> Any:
        """The normalised calendar, or None for every day."""
        return normalise_calendar(value, self.calendars, self.folder)
