"""Rates as people write them: `30/m`, `100 per day`, `5/10s`."""

import re

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_length
from whenabouts.options.parse.values import read_count
from whenabouts.rules.groups import LONGEST_PERIOD, Rate
from whenabouts.rules.instants import DAY, SECOND

MAX_STARTS = 100_000
_RATE = re.compile(r"([0-9]+) ?(?:/|per |an? |в ) ?(.+)", re.IGNORECASE)


def read_rate(value: object) -> list[int]:
    """The number of starts, and the period."""
    found = _RATE.fullmatch(" ".join(value.split())) if isinstance(value, str) else None
    if found is None:
        raise ScheduleError(Message("group.not_a_rate"))
    starts, length = read_count(found[1]), found[2]
    period = parse_length(f"1{length}" if length.isalpha() else length)
    if starts > MAX_STARTS or not SECOND <= period <= LONGEST_PERIOD:
        raise ScheduleError(
            Message("group.rate_out_of_range", most=MAX_STARTS, days=LONGEST_PERIOD // DAY)
        )
    return [starts, period]


def rate_text(rate: list[int]) -> str:
    return str(Rate(*rate))
