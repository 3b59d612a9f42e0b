"""Collecting what is wrong with the rows of `add_many`, to report them together."""

from functools import reduce

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

MAX_LISTED = 20


class Refusals:
    def __init__(self) -> None:
        self._errors: list[tuple[int, ScheduleError]] = []

    def add(self, index: int, error: ScheduleError) -> None:
        """Raises at once past the cap, so that a batch that is all wrong is refused quickly."""
        if len(self._errors) == MAX_LISTED:
            raise self._listed(Message("edit.more_bad_rows", number=MAX_LISTED))
        self._errors.append((index, error))

    def raise_any(self) -> None:
        if len(self._errors) == 1:
            raise self._errors[0][1]
        if self._errors:
            raise self._listed(Message("edit.bad_rows", number=len(self._errors)))

    def _listed(self, heading: Message) -> ScheduleError:
        lines = [
            Message("edit.bad_row", index=index, problem=error.context or error.reason)
            for index, error in self._errors
        ]
        text = reduce(
            lambda first, rest: Message("file.lines", first=first, rest=rest), lines, heading
        )
        return ScheduleError(self._errors[0][1].reason, text)
