"""Looking ahead for a child: its parent's forecast, passed through the rules of chains."""

from collections.abc import Iterator, Sequence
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
    forecast = Forecast(job, after, context, skipped)
    yield from forecast
    if not ancestors or wanted_outcome(job) == "failed":
        return
    if job.status == Status.PAUSED and not skipped:
        return
    longest_delay = job.timetable.values.get("delay", (0, 0))[1]
    since = -END_OF_TIME if job.timetable.has_cap else after - longest_delay
    without_a_slot = 0
    for ended_at, root in _endings(ancestors, since, context):
        child, then = forecast.job, replace(context, now=ended_at, records=[])
        upstream = Upstream(ancestors[0].name, "", ended_at, 1, ended_at, root)
        receive(child, ParentEvent(Ending.SUCCEEDED, upstream), then)
        if child.status == Status.COMPLETED or without_a_slot > _MAX_ENDINGS_WITHOUT_A_SLOT:
            return
        without_a_slot += 1
        forecast = Forecast(child, after, then, skipped)
        for planned in forecast:
            # The real moment depends on how long the parent takes.
            without_a_slot, planned.certain = 0, False
            yield planned


def _endings(
    ancestors: Sequence[JobState], since: int, context: TransitionContext
) -> Iterator[tuple[int, int]]:
    """When each of the parent's runs ends, and its root slot."""
    parent, now = ancestors[0], context.now
    for run in parent.runs:
        if (run.manual or run.began_at is not None) and run.kind != RunKind.CHECKIN:
            yield max(now, run.ready_at), root_slot(run)
    # A slot that is overdue ends now, however old it is.
    start = since if since >= now else -END_OF_TIME
    for planned in chain_forecast(parent, ancestors[1:], start, context):
        if planned.kind != RunKind.CHECKIN:
            yield max(now, planned.at), root_slot(planned.run) if planned.run else planned.at
