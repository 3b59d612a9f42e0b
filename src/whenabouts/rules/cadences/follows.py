"""`follows` and `manual`: the cadences with no times of their own."""

from datetime import tzinfo

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import Cadence, Moment, Origin, Values, WorkingDays
from whenabouts.rules.wording.phrases import Words, length, only_on


class Follows(Cadence):
    """Its slots come from the runs of its parent: see `rules/job/chains.py`."""

    known_ahead = False
    has_own_slots = False

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.parent = values["follows"]
        shortest, longest = values.get("delay", (0, 0))
        self.needs_seed = shortest < longest

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        outcome = values.get("follows_outcome", "succeeded")
        words = Message(f"chain.after_{outcome}", parent=values["follows"])
        if "delay" in values:
            shortest, longest = map(length, values["delay"])
            if shortest == longest:
                words = Message("chain.delayed", after=words, length=shortest)
            else:
                words = Message(
                    "chain.delayed_range", after=words, shortest=shortest, longest=longest
                )
        return only_on(words, days)

    def after(self, instant: int, origin: Origin) -> Moment | None:
        return None


class Manual(Cadence):
    has_own_slots = False
    is_manual = True

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        return [Message("chain.manual")]

    def after(self, instant: int, origin: Origin) -> Moment | None:
        return None
