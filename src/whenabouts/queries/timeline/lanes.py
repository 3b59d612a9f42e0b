"""Jobs as lanes of a timeline. The work for a lane is bounded, however busy its job is."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from zoneinfo import ZoneInfo

from whenabouts.context import SchedulerContext, load
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.options.parse.values import read_text
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import zone_for
from whenabouts.queries.preview import PreviewJob, stored_ancestors
from whenabouts.queries.timeline.ahead import background, look_ahead, sampled_cells
from whenabouts.queries.timeline.chains import chain_rows, depths_in_order
from whenabouts.queries.timeline.parts import (
    MISSED,
    WAITED,
    WAITING,
    Cell,
    Lane,
    Mark,
    Period,
    Stretch,
)
from whenabouts.queries.timeline.past import HistoryReader, Past
from whenabouts.queries.timeline.slots import SlotFinder
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import DAY, day_of
from whenabouts.rules.job.forecast import forecast_context
from whenabouts.rules.job.state import JobState
from whenabouts.rules.statuses import FAILURES, Status
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.schedule import Schedule
from whenabouts.store.rows import JobRow

_MAX_MARKS = 60
_JOBS_ASKED_FOR_A_ZONE = 50
_CLOSED = (Decision.SKIP_ABSENT, Decision.SKIP_NON_WORKING_DAY)


def usual_zone(scheduler: SchedulerContext) -> ZoneInfo:
    """The scheduler's own zone if it was given one, else the commonest among its first jobs."""
    if scheduler.defaults.options.get("timezone"):
        return zone_for(scheduler, None)
    with scheduler.reading() as work:
        rows = work.transaction.jobs.page(None, None, _JOBS_ASKED_FOR_A_ZONE, 0)
    zones = Counter(zone_for(scheduler, row) for row in rows)
    return zones.most_common(1)[0][0] if zones else zone_for(scheduler, None)


def job_lanes(
    scheduler: SchedulerContext,
    period: Period,
    search: str,
    limit: int,
    offset: int,
    chain: str | None = None,
) -> tuple[list[Lane], bool]:
    """A page of lanes by name, with children under their parents, and whether more follow.

    With `chain`, the jobs are those of that job's chain, whatever the search.
    """
    with scheduler.reading() as work:
        if chain:
            rows = chain_rows(work, chain, limit + 1, offset)
        else:
            rows = work.transaction.jobs.page(None, search and read_text(search), limit + 1, offset)
        history = HistoryReader(work, period)
        finder = SlotFinder(forecast_context(work.context.now, work.context.absences))
        shown = {row.name: row for row in rows[:limit]}
        parents = work.transaction.chains.with_children([r.name for r in rows if r.has_children])
        lanes = []
        for name, depth in depths_in_order({r.name: r.parent for r in shown.values()}).items():
            lane = _job_lane(work, shown[name], history, finder, period)
            lane.depth, lane.in_chain = depth, bool(shown[name].parent) or name in parents
            lanes.append(lane)
        return lanes, len(rows) > limit


def schedule_lane(schedule: Schedule, period: Period, now: int) -> Lane:
    job, exact, context = schedule._fast_forwarded(now)
    finder = SlotFinder(forecast_context(now, context.absences))
    return _lane(PreviewJob(job, exact), finder, period, Past([], [], []))


def _job_lane(
    work: UnitOfWork, row: JobRow, history: HistoryReader, finder: SlotFinder, period: Period
) -> Lane:
    try:
        job = load(work, row).job
    except ScheduleError as error:
        return Lane(str(row.name), error.reason.render(), str(row.status))
    past = history.past(row, *_with_margin(period, job))
    previewed = PreviewJob(job, ancestors=stored_ancestors(work, job))
    return _lane(previewed, finder, period, past, history.sample(row.name))


def _with_margin(period: Period, job: JobState) -> tuple[int, int]:
    """Seen from another zone, a pair may have one of its ends outside the period."""
    margin = min(DAY, job.timetable.cadence.slot_length)
    return period.start - margin, period.end + margin


def _lane(
    previewed: PreviewJob,
    finder: SlotFinder,
    period: Period,
    past: Past,
    sample: Iterable[Cell | Stretch] = (),
) -> Lane:
    job, timetable, context = previewed.job, previewed.job.timetable, finder.context
    words = describe_values(timetable.values, current_language())
    # A manual job is stored as paused, but nobody has paused it.
    is_manual = timetable.cadence.is_manual and job.status == Status.PAUSED
    status = Status.ACTIVE if is_manual else job.status
    lane = Lane(job.name, words, status, timetable.zone, group=job.policy.group)
    lane.waits = _present_waits(job, context.now)
    ahead = look_ahead(previewed, finder, *_with_margin(period, job))
    lane.bands, lane.closures = background(job, context, period, ahead.last)
    marks, skips = list(ahead.marks), list(past.skips)
    if past.is_whole:
        marks += [mark for mark in past.marks if not _is_shaded(mark, lane)]
        lane.waits += past.waits
    else:
        for part in sample:
            if isinstance(part, Cell):
                lane.cells.append(part)
            elif part.reason == WAITED:
                lane.waits.append(part)
            elif part not in skips:
                skips.append(part)
    lane.skips = [s for s in skips if not (s.reason in _CLOSED and _covers(lane, s.start))]
    marks.sort(key=lambda mark: mark.at)
    lane.sessions = _sessions(marks, timetable.zone)
    lane.marks = [mark for mark in marks if period.start <= mark.at < period.end]
    if ahead.known_until < period.end:
        # The cell in which the walk stopped is sampled whole, so that it is not drawn in halves.
        since = max(period.cell_of(max(ahead.known_until, period.start))[0], context.now)
        lane.marks = [mark for mark in lane.marks if mark.at < since]
        lane.cells += sampled_cells(previewed, finder, period, since, ahead.last)
    if lane.cells or len(lane.marks) > _MAX_MARKS:
        lane.cells, lane.marks = sorted(lane.cells + _counted(lane.marks, period, context.now)), []
    return lane


def _present_waits(job: JobState, now: int) -> list[Stretch]:
    words = Message("timeline.waiting", group=job.policy.group).render()
    starts = [run.waiting_since for run in job.runs if run.waiting_since and not run.claim]
    return [Stretch(min(starts), now, WAITING, words)] if starts and job.policy.group else []


def _is_shaded(mark: Mark, lane: Lane) -> bool:
    """A closed day already says why its slots were skipped."""
    return mark.state == "skipped" and _covers(lane, mark.at)


def _covers(lane: Lane, instant: int) -> bool:
    return any(c.start <= instant < c.end and c.reason in _CLOSED for c in lane.closures)


def _sessions(marks: list[Mark], zone: ZoneInfo) -> list[Stretch]:
    return [
        Stretch(first.at, second.at)
        for first, second in pairwise(marks)
        if (first.kind, second.kind) == (RunKind.CHECKIN, RunKind.CHECKOUT)
        and {first.state, second.state}.isdisjoint(("skipped", MISSED))
        and day_of(first.at, zone) == day_of(second.at, zone)
    ]


def _counted(marks: list[Mark], period: Period, now: int) -> list[Cell]:
    counts: Counter[tuple[int, int, str]] = Counter()
    for mark in marks:
        start, end = period.cell_of(mark.at)
        if start < now < end:
            start, end = (start, now) if mark.at <= now else (now, end)
        counts[start, end, "failed" if mark.state in FAILURES else mark.state] += 1
    return [Cell(*place, number, True) for place, number in counts.items()]
