"""`once`: a single instant."""

from datetime import tzinfo

from whenabouts.rules.cadences.base import Cadence, Moment, Origin, Values, WorkingDays
from whenabouts.rules.instants import day_of, read_moment


class Once(Cadence):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        at = read_moment(values["once"], zone)
        self.moment = Moment(at, at, day_of(at, zone))

    def after(self, instant: int, origin: Origin) -> Moment | None:
        return self.moment if self.moment.at > instant else None
