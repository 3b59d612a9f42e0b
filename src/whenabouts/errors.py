"""The exceptions that users meet."""

from whenabouts.messages import Message


class WhenaboutsError(Exception):
    """Prints in English. `reason` is the cause; `context` wraps it to say where it arose."""

    def __init__(self, reason: Message, context: Message | None = None) -> None:
        super().__init__(context or reason)
        self.reason = reason
        self.context = context

    def render(self, language: str | None = None) -> str:
        """The full text in `language`, by default the reader's."""
        return (self.context or self.reason).render(language)


class ScheduleError(WhenaboutsError, ValueError):
    """A setting or a request was refused, and nothing changed."""


class JobNotFound(WhenaboutsError, LookupError):
    """No job has this name."""


class StoreError(WhenaboutsError):
    """The store cannot be opened, read or written."""


class Skip(Exception):
    """Raise `Skip("why")` in a job to record a skip in place of a run."""
