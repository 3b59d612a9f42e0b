"""`cron` and `every`: nominal times, each delayed by its own draw of `jitter`."""

from abc import abstractmethod
from datetime import tzinfo

from whenabouts.rules.cadences.base import Cadence, Moment, Origin, Values, WorkingDays, last_until
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.draws import seeded_below
from whenabouts.rules.instants import END_OF_TIME, SECOND, day_of, read_moment


class Periodic(Cadence):
    merges_skips = True

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.jitter: int = values.get("jitter", 0)
        self.needs_seed = self.jitter > 0

    @abstractmethod
    def nominal_after(self, instant: int, origin: Origin) -> int | None: ...

    def after(self, instant: int, origin: Origin) -> Moment | None:
        moment = self._draw_after(instant - self.jitter, origin)
        if moment is None or moment.at > instant:
            return moment

        def undelayed(probe: int) -> Moment | None:
            nominal = self.nominal_after(probe, origin)
            return None if nominal is None else Moment(nominal, nominal, 0)

        # A delay ends before the next nominal time, so only the latest one can still be ahead.
        latest = last_until(undelayed, Moment(moment.nominal, moment.nominal, 0), instant).nominal
        moment = self._draw(latest, origin)
        return moment if moment.at > instant else self._draw_after(latest, origin)

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        return self._draw_after(moment.nominal, origin)

    def adopt(self, kept: Moment, fresh: Moment, origin: Origin) -> Moment:
        nominal = kept.nominal
        if nominal > fresh.nominal or self.nominal_after(nominal - 1, origin) != nominal:
            return fresh
        if kept.at - nominal <= self._longest_delay(nominal, origin) * SECOND:
            return kept
        return self._draw(nominal, origin)

    def _draw_after(self, instant: int, origin: Origin) -> Moment | None:
        nominal = self.nominal_after(instant, origin)
        return None if nominal is None else self._draw(nominal, origin)

    def _draw(self, nominal: int, origin: Origin) -> Moment:
        at = nominal
        if self.jitter:
            choices = self._longest_delay(nominal, origin) + 1
            at += seeded_below(origin.seed, f"jitter:{nominal // SECOND}", choices) * SECOND
        return Moment(at, nominal, day_of(nominal, self.zone))

    def _longest_delay(self, nominal: int, origin: Origin) -> int:
        """In seconds."""
        following = self.nominal_after(nominal, origin) or END_OF_TIME
        return max(0, min(self.jitter, following - nominal - SECOND) // SECOND)


class CronCadence(Periodic):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.text: str = values["cron"]
        self.cron = parse_cron(self.text)
        self.needs_seed |= self.cron.hashed

    def nominal_after(self, instant: int, origin: Origin) -> int | None:
        cron = parse_cron(self.text, origin.seed) if self.cron.hashed else self.cron
        return cron.next_after(instant, self.zone)


class Every(Periodic):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.interval: int = values["every"]
        self.start = read_moment(values["not_before"], zone) if "not_before" in values else None
        self.needs_anchor = self.start is None

    def nominal_after(self, instant: int, origin: Origin) -> int | None:
        first = origin.anchor + self.interval if self.start is None else self.start
        nominal = first + max(0, (instant - first) // self.interval + 1) * self.interval
        return nominal if nominal < END_OF_TIME else None
