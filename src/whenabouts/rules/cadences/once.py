"""`once`: a single instant."""

from datetime import tzinfo

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import (
    Cadence,
    Moment,
    Origin,
    Values,
    WorkingDays,
)
from whenabouts.rules.instants import END_OF_TIME, day_of, read_moment
from whenabouts.rules.wording.phrases import Words, moment_text, only_on


class Once(Cadence):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        at = read_moment(values["once"], zone)
        self.moment = Moment(at, at, day_of(at, zone))

    @classmethod
    def only_time(cls, values: Values) -> str | None:
        return str(values["once"])

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        return only_on(
            Message("words.once", moment=moment_text(values["once"], values.get("timezone"))), days
        )

    def starts_after(self, declared_at: int) -> int:
        """A past time is still the slot of the job: it runs late, or is recorded as missed."""
        return -END_OF_TIME

    def after(self, instant: int, origin: Origin) -> Moment | None:
        return self.moment if self.moment.at > instant else None
