"""Schedules and waits in plain words."""

from whenabouts.rules.wording.schedule import describe_values
from whenabouts.rules.wording.until import humanize_until

__all__ = ["describe_values", "humanize_until"]
