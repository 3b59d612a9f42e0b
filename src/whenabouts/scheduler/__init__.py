"""The one object that users hold, and the facade that the front ends use beside it."""

from whenabouts.scheduler.scheduler import Scheduler

__all__ = ["Scheduler"]
