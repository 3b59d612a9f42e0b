"""The one object that users hold."""

from whenabouts.scheduler.scheduler import Scheduler

__all__ = ["Scheduler"]
