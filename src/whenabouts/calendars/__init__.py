"""Calendars, turned into working-day verdicts."""

from whenabouts.calendars.definition import Calendar

__all__ = ["Calendar"]
