"""`cron` and `every`: nominal times, each delayed by its own draw of `jitter`."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from datetime import tzinfo

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import (
    Cadence,
    Moment,
    Objection,
    Origin,
    Proposal,
    Values,
    WorkingDays,
    last_until,
)
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.cron.parse import read_fields
from whenabouts.rules.draws import seeded_below
from whenabouts.rules.durations import split_duration
from whenabouts.rules.feasibility import only_in_clock_gaps
from whenabouts.rules.instants import DAY, END_OF_TIME, SECOND, day_of, read_moment
from whenabouts.rules.wording.cron import describe_days, describe_times
from whenabouts.rules.wording.phrases import Words, every, length, on_days, only_on, spaced

_WEEK = 7 * DAY
_HASHED = re.compile(r"(?<![A-Z])H")


class Periodic(Cadence):
    merges_skips = True
    can_backfill = True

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

    def delay_end(self, moment: Moment, origin: Origin) -> int:
        return moment.nominal + self._longest_delay(moment.nominal, origin) * SECOND

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
        nominal = kept.nominal
        if nominal > fresh.nominal or self.nominal_after(nominal - 1, origin) != nominal:
            return fresh
        if kept.at <= self.delay_end(kept, origin):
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
        self.days_differ_by_job = self.cron.hashed

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterator[Objection]:
        cron = parse_cron(proposal.values["cron"])
        for warning in cron.warnings:
            yield Objection("cron", warning, is_warning=True)
        if only_in_clock_gaps(cron, proposal.zone):
            yield Objection("cron", Message("calendar.cron_in_gap", zone=str(proposal.zone())))

    @classmethod
    def possible_days(cls, proposal: Proposal) -> int | None:
        text = proposal.values["cron"]
        day_fields = " ".join(text.split()[-3:]).replace("@H", "")
        return None if _HASHED.search(day_fields) else parse_cron(text).days

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        fields = read_fields(values["cron"])
        words, is_time_of_day = describe_times(fields)
        if own_days := describe_days(fields):
            return only_on(spaced([words, own_days]), days)
        return [spaced([words, on_days(days)])] if is_time_of_day else only_on(words, days)

    def nominal_after(self, instant: int, origin: Origin) -> int | None:
        cron = parse_cron(self.text, origin.seed) if self.cron.hashed else self.cron
        return cron.next_after(instant, self.zone)


class Every(Periodic):
    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        super().__init__(values, zone, calendar)
        self.interval: int = values["every"]
        self.start = read_moment(values["not_before"], zone) if "not_before" in values else None
        self.needs_anchor = self.days_differ_by_job = self.start is None

    @classmethod
    def possible_days(cls, proposal: Proposal) -> int | None:
        """Whole weeks from `not_before` keep to its weekday, or to two where clocks change."""
        values = proposal.values
        if values["every"] % _WEEK or "not_before" not in values:
            return None
        zone = proposal.zone()
        start = read_moment(values["not_before"], zone)
        weekdays = {str(day_of(start + week * _WEEK, zone) % 7) for week in range(53)}
        return parse_cron(f"0 0 * * {','.join(sorted(weekdays))}").days

    @classmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        (number, unit), *rest = split_duration(values["every"])
        if rest or not number.isdigit():
            words = Message("words.every_length", length=length(values["every"]))
        elif values["every"] == DAY:
            # "Every day" would suggest a fixed wall time, which a clock change breaks.
            words = every(24, "h")
        else:
            words = every(int(number), unit)
        return only_on(words, days)

    def nominal_after(self, instant: int, origin: Origin) -> int | None:
        first = origin.anchor + self.interval if self.start is None else self.start
        nominal = first + max(0, (instant - first) // self.interval + 1) * self.interval
        return nominal if nominal < END_OF_TIME else None

    def origin_back_to(self, instant: int, origin: Origin) -> Origin:
        intervals = max(0, (origin.anchor - instant) // self.interval + 1)
        return Origin(origin.seed, origin.anchor - intervals * self.interval)
