"""`on_days`: which dates a `daily` job or a pair has."""

from whenabouts.rules.days.parse import parse_day_rule
from whenabouts.rules.days.rule import DayRule

__all__ = ["DayRule", "parse_day_rule"]
