"""The coming slots of a page's jobs, found with a bounded amount of work."""

from itertools import islice
from typing import NamedTuple

from whenabouts.queries.preview import PreviewJob
from whenabouts.queries.timeline.parts import MAX_COUNTED
from whenabouts.rules.instants import END_OF_TIME, day_of
from whenabouts.rules.job.chain_forecast import delay_of, slots_following
from whenabouts.rules.job.endings import end_reason
from whenabouts.rules.job.forecast import Forecast, Planned
from whenabouts.rules.job.state import JobState, TransitionContext

_MAX_WALKED = 400
_MAX_RUNS_COUNTED = 10_000
"""A cap that is further off is not looked for: the dense part of the lane is an example."""


class Walk(NamedTuple):
    slots: list[Planned]
    known_until: int
    """`slots` holds every slot before this."""
    last: int = END_OF_TIME
    """The job has no slot after this."""


class SlotFinder:
    """It remembers its answers, since each job of a chain asks for the slots of all above it."""

    def __init__(self, context: TransitionContext) -> None:
        self.context = context
        self._walks: dict[tuple[str, int, int, int], Walk] = {}
        self._counts: dict[tuple[str, int, int], int] = {}

    def walk(self, previewed: PreviewJob, after: int, end: int, limit: int = _MAX_WALKED) -> Walk:
        """The slots from `after` to `end`. It may stop early, once it has met `limit` of them."""
        key = (previewed.job.name, after, end, limit)
        if key not in self._walks:
            find = self._walk_child if previewed.ancestors else self._walk_own
            self._walks[key] = find(previewed, after, end, limit)
        return self._walks[key]

    def count(self, previewed: PreviewJob, start: int, end: int) -> int:
        """How many slots lie from `start` to `end`, up to `MAX_COUNTED` and whatever the cap."""
        key = (previewed.job.name, start, end)
        if key not in self._counts:
            count = self._count_child if previewed.ancestors else self._count_own
            self._counts[key] = count(previewed, start, end)
        return self._counts[key]

    def _count_own(self, previewed: PreviewJob, start: int, end: int) -> int:
        job, context = previewed.job, self.context
        forecast = Forecast(job, start - 1, context, until=end - 1, count_earlier=False)
        return len(list(islice(forecast, MAX_COUNTED)))

    def _count_child(self, previewed: PreviewJob, start: int, end: int) -> int:
        """An estimate: as many as its parent has, if a run of the parent would give it a slot."""
        job, parent, shortest = previewed.job, _parent_of(previewed), delay_of(previewed.job)[0]
        ended_at = max(start - shortest, self.context.now)
        run = Planned(ended_at, day_of(ended_at, parent.job.timetable.zone))
        if not any(slots_following(job, parent.job, [run], start - 1, self.context)):
            return 0
        # Whole cells only, so that the parent's counts are those made for its own lane.
        shift = shortest - shortest % (end - start)
        return self.count(parent, start - shift, end - shift)

    def _walk_own(self, previewed: PreviewJob, after: int, end: int, limit: int) -> Walk:
        # To know where a cap ends the job, every run up to it must be counted.
        if counts := _runs_left(previewed.job) <= _MAX_RUNS_COUNTED:
            limit = 2 * _MAX_RUNS_COUNTED + 2
        forecast = Forecast(previewed.job, after, self.context, until=end, count_earlier=counts)
        slots = list(islice(forecast, limit))
        if len(slots) == limit:
            return Walk(slots, slots[-1].at + 1)
        rest = forecast.job
        if rest.runs or not end_reason(rest, rest.run_count):
            return Walk(slots, end)
        ends = [self.context.now, rest.last.at if rest.last else 0, *(slot.at for slot in slots)]
        return Walk(slots, end, max(ends))

    def _walk_child(self, previewed: PreviewJob, after: int, end: int, limit: int) -> Walk:
        job, parent, now = previewed.job, _parent_of(previewed), self.context.now
        longest, left, start = delay_of(job)[1], _runs_left(job), after
        if left <= _MAX_RUNS_COUNTED:
            start, limit = -END_OF_TIME, min(limit + left, 2 * _MAX_RUNS_COUNTED)
        # A slot of the parent that is overdue ends now, however old it is.
        since = start - longest if start - longest > now else -END_OF_TIME
        runs, known_until, last = self.walk(parent, since, end, limit)
        if len(runs) > limit:
            runs, known_until = runs[:limit], runs[limit].at
        slots = list(slots_following(job, parent.job, runs, start, self.context))
        last = min(max([last + longest, *(slot.at for slot in slots)]), END_OF_TIME)
        if len(slots) >= left:
            known_until, last = end, slots[-1].at if slots else now
        return Walk([slot for slot in slots if after < slot.at <= end], known_until, last)


def _parent_of(child: PreviewJob) -> PreviewJob:
    return PreviewJob(child.ancestors[0], ancestors=child.ancestors[1:])


def _runs_left(job: JobState) -> int:
    begun = sum(run.counts and run.began_at is not None for run in job.runs)
    return job.timetable.max_runs - job.run_count - begun
