"""Tools with which an AI agent schedules its own later work."""

from whenabouts.agents.limits import Limits
from whenabouts.agents.toolkit import Toolkit

__all__ = ["Limits", "Toolkit"]
