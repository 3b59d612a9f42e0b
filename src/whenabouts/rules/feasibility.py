"""Refusing draws that cannot fit their range."""

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import Values
from whenabouts.rules.cadences.by_day import unwrapped
from whenabouts.rules.instants import MINUTE
from whenabouts.rules.minute_sets import most_that_fit


def check_schedule(values: Values) -> None:
    if "times" not in values:
        return
    start, end = unwrapped(values["daily"])
    times, gap = values["times"], values.get("min_gap", MINUTE) // MINUTE
    largest = most_that_fit(range(end - start + 1), times, gap, values.get("spread") == "blocks")
    if largest < times:
        raise ScheduleError(
            Message("schedule.times_do_not_fit", times=times, gap=gap, largest=largest)
        )
