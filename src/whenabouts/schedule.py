"""`Schedule`: when something runs, with no action, store or clock."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import repeat
from typing import Any, Unpack

from whenabouts.messages import Message, current_language
from whenabouts.options.declaration import show_options
from whenabouts.options.definitions import ScheduleOptions
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.schedule import normalise_schedule
from whenabouts.persistence.jobs import timetable_of, to_text
from whenabouts.records import Slot
from whenabouts.rules.absences import Absences
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import to_datetime, to_instant
from whenabouts.rules.job.forecast import (
    EXAMPLE_SEED,
    Forecast,
    Planned,
    fast_forward,
    forecast_context,
)
from whenabouts.rules.job.moves import moved_here
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.policy import Policy
from whenabouts.rules.timetable import Timetable
from whenabouts.rules.wording.schedule import describe_values


@dataclass(frozen=True, init=False, repr=False)
class Schedule:
    """A cadence with its draw, zone, calendar, dates and cap. Safe to build from users' input."""

    _text: str
    _own_seed: bytes | None
    _zone_given: bool
    _warnings: tuple[Message, ...] = field(compare=False)

    def __init__(self, /, **options: Unpack[ScheduleOptions]) -> None:
        values, seed, warnings = normalise_schedule(options)
        zone = values.get("timezone") or default_zone()
        vars(self).update(
            _text=to_text({**values, "timezone": zone}),
            _own_seed=seed,
            _zone_given="timezone" in values,
            _warnings=tuple(warnings),
        )

    @property
    def timezone(self) -> str:
        """The name of the zone that its times are in."""
        return self._timetable.zone.key

    @property
    def options(self) -> dict[str, Any]:
        """JSON values that give this schedule back as keywords, but for the seed."""
        options = show_options(json.loads(self._text), {}, {})
        if not self._zone_given:
            del options["timezone"]
        return options

    @property
    def warnings(self) -> tuple[str, ...]:
        """What is allowed in the options, but probably not meant."""
        return tuple(warning.render() for warning in self._warnings)

    def describe(self, language: str | None = None) -> str:
        """The schedule in words, in `language` or else the reader's."""
        return describe_values(self._timetable.values, language or current_language())

    def upcoming(self, after: datetime, *, skipped: bool = False) -> Iterator[Slot]:
        """The slots strictly after `after` that would run; with `skipped`, the others too."""
        start = to_instant(after)
        job, exact, context = self._fast_forwarded(start)
        return map(public_slot, repeat(job), Forecast(job, start, context, skipped), repeat(exact))

    def _fast_forwarded(self, start: int) -> tuple[JobState, bool, TransitionContext]:
        """As a job that has run until `start`, and whether its slots are exact."""
        timetable, seeded = timetable_of(self._text), self._own_seed is not None
        origin = timetable.origin_of_unstored(self._seed, start)
        job = JobState("", timetable, _POLICY, origin, seeded, "")
        context = forecast_context(start, _NO_ABSENCES)
        fast_forward(job, start, context)
        return job, is_exact_unstored(job, start, seeded), context

    def __repr__(self) -> str:
        shown = show_options(self._timetable.values, {}, {})
        return f"Schedule({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    @property
    def _timetable(self) -> Timetable:
        return timetable_of(self._text)

    @property
    def _seed(self) -> bytes:
        return self._own_seed or EXAMPLE_SEED

    def _options(self) -> dict[str, Any]:
        """As keywords of a job, which takes its scheduler's zone if the schedule named none."""
        return {"timezone": None, **self.options, "seed": self._own_seed}


_POLICY, _NO_ABSENCES, _RUN = Policy(), Absences(), Decision.RUN


def is_exact_unstored(job: JobState, after: int, seed_known: bool) -> bool:
    """Whether a job that is not stored yet will have just these slots once it is."""
    timetable = job.timetable
    if not timetable.cadence.known_ahead:
        return job.seed_given and timetable.not_before >= after
    return not timetable.cadence.needs_anchor and (seed_known or not timetable.cadence.needs_seed)


def public_slot(job: JobState, planned: Planned, exact: bool) -> Slot:
    moment, kind, skip = to_datetime(planned.at), planned.kind, planned.skip
    message = skip.message if skip else None
    if message is None and job.timetable.cadence.days:
        message = moved_here(job, planned.day)
    return Slot(
        moment,
        moment.astimezone(job.timetable.zone),
        RunKind(kind) if kind else None,
        exact and planned.certain,
        skip.reason if skip else _RUN,
        message.render() if message else None,
        job.name or None,
    )
