"""What `explain` is asked, what it knows, and which slot the question is about."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from whenabouts.messages import Message
from whenabouts.options.parse.moments import is_date, parse_moment, read_bound
from whenabouts.queries.arguments import When
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.cadences.base import Moment, last_until
from whenabouts.rules.instants import END_OF_TIME, day_of, local_text, wall_minute
from whenabouts.rules.job.judging import (
    MAY_START,
    checkout_for,
    judge,
    run_for,
)
from whenabouts.rules.job.pairs import checkout_left_over
from whenabouts.rules.job.state import HistoryEntry, JobState, LiveRun, TransitionContext


class Question(NamedTuple):
    at: int
    day: int
    zone: ZoneInfo
    whole_day: bool
    past: bool

    def midnight(self, days_later: int = 0) -> int:
        return wall_minute(self.day + days_later, 0, self.zone)

    def text(self, instant: int) -> str:
        return local_text(instant, self.zone)


class Answer(NamedTuple):
    decision: str
    message: Message
    slot: int | None = None
    kind: str | None = None
    entries: tuple[HistoryEntry, ...] = ()
    advice: Message | None = None
    notes: tuple[Message, ...] = ()


@dataclass
class Facts:
    job: JobState
    context: TransitionContext
    obstacle: Message | None
    """Why no live process can run the job."""
    stored: bool = True
    exact: bool = True
    ancestors: tuple[JobState, ...] = ()
    edited: bool = False
    """The job file's version, which is the one judged, differs from the store's."""
    group_wait: Message | None = None
    """Why its group holds the job up now."""


def read_question(at: When | None, zone: ZoneInfo, now: int) -> Question:
    if at is None or (isinstance(at, str) and at.strip().lower() == "now"):
        return Question(now, day_of(now, zone), zone, False, False)
    instant = parse_moment(at, zone)
    day, whole_day = day_of(instant, zone), is_date(read_bound(at))
    past = day < day_of(now, zone) if whole_day else instant < now
    return Question(instant, day, zone, whole_day, past)


def slot_after(job: JobState, instant: int) -> Moment | None:
    """Stored slots beat the formula: an edit may have kept one, and `random` has no others."""
    timetable = job.timetable
    instant = max(instant, timetable.starts_after(job.origin.anchor))
    drawn = timetable.after(instant, job.origin)
    for known in filter(None, (job.last, job.next)):
        comes_first = drawn is None or known.nominal <= drawn.nominal or known.at <= drawn.at
        if known.at > instant and comes_first:
            return known
        if drawn and known.nominal == drawn.nominal:
            drawn = timetable.after(drawn.at, job.origin)
    return drawn


def last_slot(job: JobState, start: int, end: int, day: int) -> Moment | None:
    """The last slot from `start` to `end` whose date is `day` or earlier."""
    first = slot_after(job, start - 1)
    if first is None or first.at > end or first.day > day:
        return None
    return last_until(lambda at: slot_after(job, at), first, end, lambda slot: slot.day <= day)


def day_start(job: JobState, question: Question) -> int:
    """Midnight, or later where the day before has slots drawn past it."""
    spilled = last_slot(job, question.midnight(), question.midnight(1), question.day - 1)
    return spilled.at + 1 if spilled else question.midnight()


def slots_of_day(job: JobState, question: Question) -> Iterator[Moment]:
    def onwards() -> Iterator[Moment]:
        at = day_start(job, question) - 1
        while moment := slot_after(job, at):
            yield moment
            at = moment.at

    return takewhile(lambda moment: moment.day == question.day, onwards())


def runs_of(job: JobState, moment: Moment) -> list[LiveRun]:
    """A slot as the engine runs it. Where it is already live, that is the run."""
    runs = [run_for(job, moment)]
    if moment.checkout is not None:
        runs.append(checkout_for(job, moment, moment.checkout))
    live = {run.key: run for run in job.scheduled_runs()}
    return [live.get(run.key, run) for run in runs]


def run_in_question(facts: Facts, question: Question) -> LiveRun | None:
    at = min(facts.context.now, question.midnight(2)) if question.whole_day else question.at
    has_halves = RunKind.CHECKOUT in facts.job.timetable.cadence.kinds
    choose = _half_in_question if has_halves else _slot_in_question
    return choose(facts, question, at)


def _half_in_question(facts: Facts, question: Question, at: int) -> LiveRun | None:
    is_now = not question.whole_day and at == facts.context.now
    if is_now and (left_over := checkout_left_over(facts.job, at)):
        return left_over
    # Before an edit, the day may have had slots of another cadence.
    pair = next((moment for moment in slots_of_day(facts.job, question) if moment.checkout), None)
    if pair is None:
        return None
    checkin, checkout = runs_of(facts.job, pair)
    looks_back = question.past or question.whole_day
    nearer = not looks_back and checkout.slot - at < at - checkin.window_end
    return checkout if at >= checkout.slot or (nearer and at > checkin.window_end) else checkin


def _slot_in_question(facts: Facts, question: Question, at: int) -> LiveRun | None:
    job = facts.job
    latest = last_slot(job, question.midnight(-1), at, question.day)
    for run in job.scheduled_runs():
        # A check-out that is owed from before an edit to another cadence.
        is_newest = run.slot <= at and (latest is None or latest.at < run.slot)
        if run.checkin and run.day == question.day and is_newest:
            return run
    if latest:
        run = runs_of(job, latest)[0]
        if latest.day == question.day or (
            not question.whole_day and _reaches(facts, run, question)
        ):
            return run
    spilled = None if question.whole_day else slot_after(job, at)
    # The day before may have a slot that is drawn past midnight, and still ahead.
    if spilled and spilled.day < question.day:
        return runs_of(job, spilled)[0]
    first = next(slots_of_day(job, question), None)
    return runs_of(job, first)[0] if first else None


def _reaches(facts: Facts, run: LiveRun, question: Question) -> bool:
    """Whether a slot of the day before is still the one to speak of."""
    if run.slot >= question.midnight():
        return True
    bounded = run.window_end < END_OF_TIME
    return bounded and judge(facts.job, run, question.at, facts.context.absences) in MAY_START
