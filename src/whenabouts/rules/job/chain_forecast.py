"""Looking ahead for a child: its parent's forecast, passed through the rules of chains."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.chains import Ending, ParentEvent, receive, root_slot, wanted_outcome
from whenabouts.rules.job.forecast import Forecast, Planned
from whenabouts.rules.job.state import JobState, TransitionContext, Upstream
from whenabouts.rules.statuses import Status

_MAX_ENDINGS_WITHOUT_A_SLOT = 20_000


def chain_forecast(
    job: JobState,
    ancestors: Sequence[JobState],
    after: int,
    context: TransitionContext,
    skipped: bool = False,
) -> Iterator[Planned]:
    """As `Forecast`. `ancestors` starts with the parent, whose runs succeed at once."""
    if not ancestors:
        return iter(Forecast(job, after, context, skipped))
    since = -END_OF_TIME if job.timetable.has_cap else after - delay_of(job)[1]
    # A slot that is overdue ends now, however old it is.
    start = since if since >= context.now else -END_OF_TIME
    parent_slots = chain_forecast(ancestors[0], ancestors[1:], start, context)
    return slots_following(job, ancestors[0], parent_slots, after, context, skipped)


def delay_of(job: JobState) -> tuple[int, int]:
    """The shortest and the longest."""
    shortest, longest = job.timetable.values.get("delay", (0, 0))
    return shortest, longest


def slots_following(
    job: JobState,
    parent: JobState,
    parent_slots: Iterable[Planned],
    after: int,
    context: TransitionContext,
    skipped: bool = False,
) -> Iterator[Planned]:
    """The slots that the child has, then those from its parent's live runs and `parent_slots`."""
    forecast = Forecast(job, after, context, skipped)
    yield from forecast
    if wanted_outcome(job) == "failed" or (job.is_paused_at(END_OF_TIME) and not skipped):
        return
    without_a_slot = 0
    for ended_at, root in _endings(parent, parent_slots, context.now):
        child, then = forecast.job, replace(context, now=ended_at, records=[])
        if job.paused_until and job.is_paused_at(ended_at) and child.status == Status.ACTIVE:
            # The last forecast ran on to the end of the pause, which is still to come.
            child.status, child.paused_until = Status.PAUSED, job.paused_until
        upstream = Upstream(parent.name, "", ended_at, 1, ended_at, root)
        receive(child, ParentEvent(Ending.SUCCEEDED, upstream), then)
        if child.status == Status.COMPLETED or without_a_slot > _MAX_ENDINGS_WITHOUT_A_SLOT:
            return
        without_a_slot += 1
        forecast = Forecast(child, after, then, skipped)
        for planned in forecast:
            # The real moment depends on how long the parent takes.
            without_a_slot, planned.certain = 0, False
            yield planned


def _endings(parent: JobState, slots: Iterable[Planned], now: int) -> Iterator[tuple[int, int]]:
    """When each of the parent's runs ends, and its root slot."""
    for run in parent.runs:
        if (run.manual or run.began_at is not None) and run.kind != RunKind.CHECKIN:
            yield max(now, run.ready_at), root_slot(run)
    for planned in slots:
        if planned.kind != RunKind.CHECKIN:
            yield max(now, planned.at), root_slot(planned.run) if planned.run else planned.at
