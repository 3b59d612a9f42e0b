"""The exceptions that users meet."""

from whenabouts.messages import Message


class WhenaboutsError(Exception):
    """Prints in English; `reason` renders in any language."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


class ScheduleError(WhenaboutsError, ValueError):
    """A setting or a request was refused, and nothing changed."""


class JobNotFound(WhenaboutsError, LookupError):
    """No job has this name."""


class StoreError(WhenaboutsError):
    """The store cannot be opened, read or written."""


class Skip(Exception):
    """Raise `Skip("why")` in a job to record a skip in place of a run."""
