"""The one object that users hold, and the facade that the front ends use beside it."""

from typing import TYPE_CHECKING

__all__ = ["Scheduler"]

if TYPE_CHECKING:
    from whenabouts.scheduler.scheduler import Scheduler
else:
    # Loaded when first asked for, so that importing the facade does not load the engine.
    def __getattr__(name: str) -> object:
        if name != "Scheduler":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from whenabouts.scheduler.scheduler import Scheduler

        return Scheduler
