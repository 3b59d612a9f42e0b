"""Schedules and waits in plain words."""
