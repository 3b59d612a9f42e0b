"""Looking ahead: the engine's own transitions, run on a copy of the job.

Every attempt starts as soon as it may, and succeeds at once. `preview`, `explain`, the timeline,
`checkin`, `checkout` and `decide_next_run` all look ahead through `Forecast`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count, takewhile
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.job.attempts import (
    AttemptResult,
    advance,
    claim,
    finish,
    runs_wake_at,
    startable,
    wake_at,
)
from whenabouts.rules.job.edits import first_after
from whenabouts.rules.job.endings import draw_after_run
from whenabouts.rules.job.hours import earliest_start
from whenabouts.rules.job.judging import MAY_START, Refusal, checkout_for, judge, run_for
from whenabouts.rules.job.overlap import overlaps, unstarted
from whenabouts.rules.job.queues import spill
from whenabouts.rules.job.state import JobState, LiveRun, PendingRecord, TransitionContext
from whenabouts.rules.statuses import Outcome, Status

EXAMPLE_SEED = b"example"

# A job that is skipped this often in a row has no next run worth finding.
_MAX_STEPS_WITHOUT_A_RUN = 20_000
_ANY_NUMBER_AT_ONCE = 1 << 30


@dataclass(slots=True)
class Planned:
    """A slot, or one half of a pair, and what will become of it."""

    at: int
    day: int
    kind: str | None = None
    skip: Refusal | None = None
    certain: bool = True
    """False for a slot that is not drawn yet, and so is only an example."""
    run: LiveRun | None = field(default=None, compare=False)


class _Found(NamedTuple):
    at: int
    order: int
    planned: Planned
    last: int
    """The slots up to this are skipped alike. They are listed only as they are asked for."""


def forecast_context(now: int, absences: Absences) -> TransitionContext:
    """Its example draws are the same each time that they are asked for."""
    examples = count()

    def example_unit() -> float:
        return seeded_unit(EXAMPLE_SEED, f"example:{next(examples)}")

    return TransitionContext(
        now, absences, example_unit, lambda job, slot: Message("skip.late_no_process")
    )


class Forecast:
    """The slots strictly after `after` that will run, in order; with `skipped`, the others too.

    Overdue slots are treated as a process that started now would treat them, or with `on_time`
    as if each had been met at its moment. `until` ends the search. Slots before `after` use up
    the cap, which costs a step for each, unless `count_earlier` is false.
    """

    def __init__(
        self,
        job: JobState,
        after: int,
        context: TransitionContext,
        skipped: bool = False,
        *,
        until: int = END_OF_TIME,
        on_time: bool = False,
        count_earlier: bool = True,
    ) -> None:
        self.job = job.copy()
        """The copy. Read it only after the last slot has been taken."""
        if job.runs or job.queued:
            # The runs at the back of a long queue decide nothing, except by using up the cap.
            spill(self.job)
            self.job.run_count += sum(lane.counted for lane in (self.job.queued or {}).values())
            self.job.queued = None
        self._original = job
        self._after, self._until, self._skipped = after, until, skipped
        self._may_pass_earlier = not (count_earlier and job.timetable.has_cap)
        self._real = context
        start = -END_OF_TIME if on_time else context.now
        self._context = TransitionContext(
            start, context.absences, context.random_unit, self._why_late
        )
        self._found: list[_Found] = []
        self._found_count = count()
        self._steps_without_a_run = 0

    def __iter__(self) -> Iterator[Planned]:
        job, found = self.job, self._found
        if job.is_paused_at(END_OF_TIME) and not self._skipped:
            return
        while self._steps_without_a_run < _MAX_STEPS_WITHOUT_A_RUN:
            self._pass_earlier_slots()
            if not found and job.timetable.cadence.known_ahead and not job.paused_until:
                yield from self._walk()
            if not self._step():
                break
            first_unsettled = self._first_unsettled()
            while found and found[0].at < first_unsettled:
                yield self._take_first()
        while found:
            yield self._take_first()

    def _step(self) -> bool:
        """Do what the next tick would. False when there will be none."""
        job, context = self.job, self._context
        if (now := self._next_tick()) is None:
            return False
        if now > self._until and self._first_unsettled() > self._until:
            return False
        context.now = now
        self._steps_without_a_run += not self._skipped
        if now >= self._real.now:
            self._succeed([run for run in job.runs if run.claim and (run.claimed_at or 0) <= now])
        advance(job, context)
        started = []
        while run := startable(job, now, _ANY_NUMBER_AT_ONCE):
            if run.began_at is None and not run.manual:
                self._steps_without_a_run = 0
                self._add(run.slot, run.day, run, None, run.slot)
            claim(run, "forecast", now)
            started.append(run)
        self._succeed(started)
        for record in context.records if self._skipped else ():
            self._add_skip(record)
        context.records, context.abandoned, job.streak = [], [], None
        return True

    def _first_unsettled(self) -> int:
        """A slot that waits for another run ends later than the slots behind it."""
        job = self.job
        waiting = [run.slot for run in job.scheduled_runs() if run.began_at is None]
        return min([*waiting, job.next.at if job.next else END_OF_TIME])

    def _succeed(self, runs: list[LiveRun]) -> None:
        now = self._context.now
        for run in runs:
            finish(self.job, run, AttemptResult(Outcome.SUCCEEDED, now, now), self._context)

    def _next_tick(self) -> int | None:
        job = self.job
        # An attempt that is really running ends now.
        ends = [max(run.claimed_at or 0, self._real.now) for run in job.runs if run.claim]
        wake = wake_at(job, _ANY_NUMBER_AT_ONCE)
        if job.next and job.timetable.cadence.merges_skips and wake and overlaps(job, job.next.at):
            # All slots are skipped until a live run moves on, and one tick can skip them together.
            moves_on = min([*ends, runs_wake_at(job, _ANY_NUMBER_AT_ONCE)])
            if self._context.absences.any_for(job):
                # An absence also stops the earlier slots that are judged on its dates.
                moves_on = min(moves_on, job.timetable.midnight_after(job.next.day))
            wake = max(wake, moves_on - 1)
        if job.paused_until and job.timetable.cadence.merges_skips and not job.runs:
            wake = job.paused_until  # One tick can skip all the slots of a pause.
        soonest = min(ends if wake is None else [*ends, wake], default=None)
        return None if soonest is None else max(soonest, self._context.now)

    def _undisturbed_until(self) -> int:
        """Up to this instant, the job's live runs have no bearing on its slots."""
        job = self.job
        if not job.runs:
            return END_OF_TIME
        if job.next is None or job.policy.overlap != "allow":
            return -END_OF_TIME
        for run in job.runs:
            if run.claim or run.began_at is None or run.began_at >= job.next.at:
                return -END_OF_TIME
        return runs_wake_at(job, _ANY_NUMBER_AT_ONCE) - 1

    def _pass_earlier_slots(self) -> None:
        job, cadence = self.job, self.job.timetable.cadence
        if not self._may_pass_earlier or job.next is None:
            return
        # What becomes of an overdue slot decides its check-out, or where the next gap begins.
        leaves_no_trace = cadence.known_ahead and not cadence.slot_length
        if leaves_no_trace or (job.next.at > self._context.now and not job.runs):
            until = min(self._after, self._undisturbed_until())
            if job.next.at + cadence.slot_length <= until:
                job.last = job.next
                fast_forward(job, until, self._context)

    def _walk(self) -> Iterator[Planned]:
        """The fast path, while nothing but its day and the limits decides a slot's fate."""
        job, now, absences = self.job, self._context.now, self._context.absences
        timetable, origin = job.timetable, job.origin
        until = self._undisturbed_until()
        places_of_live_runs = job.places_taken() - job.run_count
        always_open, open_day = _is_always_open(job, absences), None
        while (moment := job.next) and moment.at <= self._until and job.status != Status.COMPLETED:
            if timetable.end_reason(moment, job.run_count + places_of_live_runs):
                return
            if moment.at in job.skipped_by_hand:
                return
            if moment.at <= now:
                # Of several overdue slots, only `catch_up = "all"` runs each.
                if job.policy.catch_up != "all" or not _may_start(job, moment, now, absences):
                    return
            elif always_open or moment.day == open_day:
                pass
            elif _may_start(job, moment, moment.at, absences):
                open_day = moment.day
            elif self._skipped or self._steps_without_a_run >= _MAX_STEPS_WITHOUT_A_RUN:
                return
            elif unstarted(job, moment.at):
                return  # The tick that skips this slot may also end the run that waits.
            else:
                self._steps_without_a_run += 1
                absence = absences.covering(job, moment.day)
                job.next = timetable.after_day(
                    absence.last if absence else moment.day, moment, origin
                )
                continue
            if moment.checkout is not None or moment.at > until:
                return
            job.run_count += 1
            self._steps_without_a_run = 0
            if moment.at > self._after:
                yield Planned(moment.at, moment.day)
            # Searched for only now, since many callers want just one slot.
            job.last, job.next = moment, timetable.cadence.following(moment, origin)

    def _add_skip(self, record: PendingRecord) -> None:
        run, entry = record.run, record.entry
        if entry.reason and entry.message and not run.manual and run.began_at is None:
            refusal, last = Refusal(entry.reason, entry.message), entry.last_slot or run.slot
            if run.slot > self._after:
                self._add(run.slot, run.day, run, refusal, last)
            else:
                self._add_skip_after(self._after, refusal, last)

    def _add_skip_after(self, instant: int, refusal: Refusal | None, last: int) -> None:
        moment = self.job.timetable.after(instant, self.job.origin) if instant < last else None
        if moment and moment.at <= last:
            self._add(moment.at, moment.day, None, refusal, last)

    def _add(self, at: int, day: int, run: LiveRun | None, skip: Refusal | None, last: int) -> None:
        if self._after < at <= self._until:
            planned = Planned(at, day, run.kind if run else None, skip, self._is_drawn(at), run)
            heappush(self._found, _Found(at, next(self._found_count), planned, last))

    def _take_first(self) -> Planned:
        first = heappop(self._found)
        self._add_skip_after(first.at, first.planned.skip, first.last)
        return first.planned

    def _is_drawn(self, at: int) -> bool:
        job = self._original
        if job.timetable.cadence.known_ahead or (job.next and job.next.at == at):
            return True
        return any(run.slot == at for run in job.runs)

    def _why_late(self, job: JobState, slot: int) -> Message:
        if slot > self._real.now:
            return Message("skip.late_behind_own_run")
        return self._real.why_late(job, slot)


def fast_forward(job: JobState, after: int, context: TransitionContext) -> None:
    """Pass over the slots up to `after` as if they had been met, without counting them."""
    timetable, cadence = job.timetable, job.timetable.cadence
    job.next = first_after(job, after - cadence.slot_length, job.origin)
    while (moment := job.next) and moment.at <= after:
        if moment.checkout and moment.checkout > after and timetable.in_time(moment):
            checkout = checkout_for(job, moment, moment.checkout)
            checked_in = _may_start(job, moment, moment.at, context.absences)
            checkout.checkin = Outcome.SUCCEEDED if checked_in else Outcome.SKIPPED
            job.runs.append(checkout)
        job.next = cadence.following(moment, job.origin)
    if job.next is None:
        draw_after_run(job, after, context)


def caught_up(job: JobState, context: TransitionContext) -> JobState:
    """A copy of the job as a tick would leave it now, before anything starts."""
    copy = job.copy()
    advance(copy, replace(context, records=[], abandoned=[]))
    return copy


def foreseen(job: JobState, run: LiveRun, context: TransitionContext) -> Planned | None:
    """What will become of a run that has not begun. None if the job ends before it."""
    planned = Forecast(job, run.slot - 1, context, skipped=True)
    at_its_moment = takewhile(lambda slot: slot.at == run.slot, planned)
    return next((slot for slot in at_its_moment if slot.kind == run.kind), None)


def next_run(job: JobState, context: TransitionContext) -> int | None:
    """The next moment at which a scheduled attempt should start, if one is known."""
    at = _next_due(job, context)
    if at is None or not job.hours:
        return at
    soonest = max(at, context.now)
    opens = earliest_start(job, soonest)
    return opens if opens > soonest else at


def _next_due(job: JobState, context: TransitionContext) -> int | None:
    if job.status != Status.ACTIVE and not job.paused_until:
        return None
    is_plain = not job.runs and _is_always_open(job, context.absences)
    if job.next and is_plain and job.next.at not in job.skipped_by_hand:
        return job.next.at
    runs = job.scheduled_runs()
    retries = [run.ready_at for run in runs if run.began_at is not None and not run.claim]
    if job.paused_until:
        retries = [at for at in retries if at >= job.paused_until]
        if not job.timetable.cadence.known_ahead and job.next and job.is_paused_at(job.next.at):
            return min(retries, default=None)
    if job.timetable.cadence.known_ahead:
        until = min(retries, default=END_OF_TIME)
        for planned in Forecast(job, -END_OF_TIME, context, until=until, on_time=True):
            return min([planned.at, *retries])
    if any(run.began_at is not None for run in runs):
        return min(retries, default=None)
    # Even a slot that will be skipped keeps the job active until its moment.
    return min((run.slot for run in runs), default=job.next.at if job.next else None)


def _is_always_open(job: JobState, absences: Absences) -> bool:
    return not (job.timetable.calendar or job.status == Status.PAUSED or absences.any_for(job))


def _may_start(job: JobState, moment: Moment, at: int, absences: Absences) -> bool:
    return judge(job, run_for(job, moment), at, absences) in MAY_START
