"""Declaring a job, and declaring it again."""

from whenabouts.messages import Message
from whenabouts.rules.cadences.base import SHORT_GRACE, Moment, Origin
from whenabouts.rules.instants import local_text
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.day_edits import carry_days
from whenabouts.rules.job.endings import (
    draw_after_run,
    end_reason,
    plan_next,
    record_skip,
    skip_run,
)
from whenabouts.rules.job.judging import Refusal, is_owed, run_for
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext
from whenabouts.rules.statuses import EndReason, Outcome, PauseReason, SkipReason, Status

# Due slots of the old schedule are kept as waiting runs, which are stored with the job.
MAX_SLOTS_KEPT = 1_000
_CARRIED_OVER = (
    "status",
    "reason",
    "last",
    "run_count",
    "gaps_fired",
    "manual_runs",
    "runs",
    "queued",
    "failed_slots",
    "failed_before_resume",
    "paused_until",
    "skipped_by_hand",
)
_LIMITS = ("max_runs", "not_after")
_NO_EFFECT_ON_CHECKOUT = {
    "checkin",
    "calendar",
    "chance",
    "not_before",
    "not_after",
    "on_days",
    "roll",
}


def begin(job: JobState, context: TransitionContext) -> None:
    """Give a new job its first slot."""
    _start_from_now(job, context)
    plan_next(job, context.now, context)


def redeclare(old: JobState, new: JobState, old_action: str, context: TransitionContext) -> None:
    """Carry what `old` has done and owes over to `new`, which has the changed options."""
    advance(old, context, MAX_SLOTS_KEPT)
    redraws = old.origin.seed != new.origin.seed and bool(old.origin.seed and new.origin.seed)
    redraws |= old.seed_given != new.seed_given and old.gap_start is not None
    carry_days(old, new, context.now)
    same_slots = not redraws and _slot_values(old) == _slot_values(new)
    for name in _CARRIED_OVER:
        setattr(new, name, getattr(old, name))
    _carry_chain(old, new)
    new.last_draw = old.last if old.last and old.last.is_draw_of_day else old.last_draw
    for run in new.scheduled_runs():
        _carry_run(old, new, run, old_action)
        is_orphan = run.kind not in new.timetable.cadence.kinds
        if is_orphan and run.checkin == Outcome.SKIPPED and run.began_at is None:
            skip_run(
                new, run, Refusal(SkipReason.CANCELLED, Message("skip.no_longer_a_pair")), context
            )
    if old.reason == EndReason.CANCELLED:
        return
    kept = old.next if old.next and old.next.at > context.now else None
    if (
        same_slots
        and old.status != Status.COMPLETED
        and old.next
        and old.timetable.in_time(old.next)
    ):
        kept = old.next  # It may be due, and wait for a running attempt's place under the cap.
    if same_slots and (kept or (old.status != Status.COMPLETED and old.next is None)):
        new.next, new.gap_start, new.streak = kept, old.gap_start, old.streak
    else:
        _start_from_now(new, context)
        if kept and not redraws and old.timetable.zone is new.timetable.zone:
            _keep_slot(old, new, kept, context.now)
    if not same_slots and old.next and any(at >= old.next.at for at in old.skipped_by_hand):
        _move_skip(new, old.skipped_by_hand[0])
    if new.status == Status.COMPLETED:
        _revive(old, new, context)
    if new.places_taken() > new.timetable.max_runs:
        _drop_beyond_cap(new, context)
    plan_next(new, context.now, context)


def _carry_chain(old: JobState, new: JobState) -> None:
    cadence = new.timetable.cadence
    new.parent_is_over = old.parent_is_over and cadence.parent == old.timetable.cadence.parent
    if cadence.is_manual and new.status != Status.COMPLETED:
        new.status, new.reason, new.paused_until = Status.PAUSED, PauseReason.MANUAL, None
    elif new.reason == PauseReason.MANUAL:
        new.status, new.reason = Status.ACTIVE, None


def _slot_values(job: JobState) -> dict[str, object]:
    days = job.timetable.cadence.days
    # A deadline shapes the draw of the period that it cuts short.
    limits = ("max_runs",) if days and days.is_drawn else _LIMITS
    return {name: value for name, value in job.timetable.values.items() if name not in limits}


def _carry_run(old: JobState, new: JobState, run: LiveRun, old_action: str) -> None:
    if run.kind and run.kind not in new.timetable.cadence.kinds:
        run.action = run.action or old_action
    if not is_owed(old, run):
        moment = Moment(run.slot, run.slot, run.day)
        run.deadline = new.timetable.deadline(moment)
        if new.policy.grace != old.policy.grace and run.checkin is None:
            run.window_end = new.timetable.window_end(moment, new.policy.grace)


def _move_skip(job: JobState, slot: int) -> None:
    """If the edit took away the slot that was to be skipped, skip the first new one."""
    moment = (
        job.next if job.next and job.next.at >= slot else first_after(job, slot - 1, job.origin)
    )
    if moment is None or moment.at != slot:
        moment = job.timetable.next_working(job.next, job.origin)
    job.skipped_by_hand = tuple(filter(None, (moment.at, moment.checkout))) if moment else ()


def _drop_beyond_cap(job: JobState, context: TransitionContext) -> None:
    """Slots that are due outlive an edit, but not a cap that leaves them no place."""
    most = job.timetable.max_runs
    capped = Refusal(SkipReason.CANCELLED, Message("skip.capped", most=most))
    taken = job.run_count
    for run in job.scheduled_runs():
        taken += run.counts
        if run.counts and taken > most and run.began_at is None and not is_owed(job, run):
            skip_run(job, run, capped, context)


def _revive(old: JobState, new: JobState, context: TransitionContext) -> None:
    """A completed job comes back only if the change lifts what ended it."""
    before, after = old.timetable.values, new.timetable.values
    same_deadline = old.reason == EndReason.DEADLINE and before.get("not_after") == after.get(
        "not_after"
    )
    # Drawing again until a gap fits before the deadline would bias it.
    if same_deadline and new.timetable.cadence.would_redraw(before):
        return
    lifted = not end_reason(new, new.run_count)
    if lifted or old.reason == EndReason.REMOVED:
        new.status, new.reason = Status.ACTIVE, None


def _keep_slot(old: JobState, new: JobState, kept: Moment, now: int) -> None:
    timetable = new.timetable
    if new.next is None or type(old.timetable.cadence) is not type(timetable.cadence):
        return
    if not timetable.cadence.has_day(kept.day, new.origin):
        return
    kept = timetable.cadence.adopt(kept, new.next, new.origin, old.gap_start)
    if kept.at < now:
        # With less jitter its moment has passed. It is due now, unless a later one has too.
        if timetable.cadence.following(kept, new.origin) != new.next:
            return
        kept = Moment(now, kept.nominal, kept.day)
    if kept is not new.next and _has_begun(new, kept) and _may_come_next(new, kept):
        new.next, new.gap_start = kept, old.gap_start


def _has_begun(job: JobState, moment: Moment) -> bool:
    """Whether `not_before` allows the slot."""
    return moment.at >= job.timetable.not_before and moment.day >= job.timetable.first_day


def _start_from_now(job: JobState, context: TransitionContext) -> None:
    start = job.timetable.starts_after(context.now)
    job.next = first_after(job, max(start, job.last.at) if job.last else start, job.origin)
    _skip_if_missed(job, context)
    if job.next is None and not job.scheduled_runs():
        draw_after_run(job, context.now, context)


def first_after(job: JobState, instant: int, origin: Origin) -> Moment | None:
    """The first slot after `instant` that does not repeat one that the job has fired."""
    moment = job.timetable.after(instant, origin)
    while moment and not _may_come_next(job, moment):
        moment = job.timetable.cadence.following(moment, origin)
    return moment


def _may_come_next(job: JobState, moment: Moment) -> bool:
    return job.last is None or job.timetable.cadence.may_follow(job.last, moment, job.last_draw)


def _skip_if_missed(job: JobState, context: TransitionContext) -> None:
    moment, grace = job.next, job.policy.grace
    if moment and context.now > moment.at + (SHORT_GRACE if grace is None else grace):
        message = Message("skip.declared_late", at=local_text(context.now, job.timetable.zone))
        missed = Refusal(SkipReason.LATE, message)
        record_skip(job, run_for(job, moment), moment.at, missed, context)
        job.last, job.next = moment, None


def checkout_warnings(old: JobState, new: JobState) -> list[Message]:
    """Warn of each check-out that is owed, and so keeps a time that the edit would have moved."""
    before, after = _slot_values(old), _slot_values(new)
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    if changed <= _NO_EFFECT_ON_CHECKOUT and (old.origin.seed == new.origin.seed):
        return []
    return [
        Message("job.checkout_kept", job=new.name, at=local_text(run.slot, new.timetable.zone))
        for run in new.scheduled_runs()
        if run.began_at is None and is_owed(new, run)
    ]


def reason_after_last_run(job: JobState) -> EndReason | None:
    """If the runs that have started are the job's last: why it will complete."""
    runs = job.scheduled_runs()
    if job.status != Status.ACTIVE or job.queued or not runs:
        return None
    if any(run.claim is None for run in runs):
        return None
    reason = end_reason(job, job.places_taken())
    is_yet_to_draw = reason == EndReason.EXHAUSTED and not job.timetable.cadence.known_ahead
    return None if is_yet_to_draw else reason


def calendar_warnings(job: JobState) -> list[Message]:
    """Warn of a job whose seed or creation time puts every slot on a day off."""
    timetable = job.timetable
    in_doubt = timetable.calendar and job.next and timetable.cadence.days_differ_by_job
    if not in_doubt or timetable.next_working(job.next, job.origin):
        return []
    return [Message("job.about", job=job.name, problem=Message("calendar.slots_on_days_off"))]
