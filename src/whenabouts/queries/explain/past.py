"""What became of a slot that has fallen due: from history, and from the runs still live."""

import shlex
from collections import Counter

from whenabouts.messages import Message
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.live_output import read_so_far
from whenabouts.persistence.unit_of_work import UNLIMITED, UnitOfWork
from whenabouts.queries.explain.ahead import advice_on_day, slot_words
from whenabouts.queries.explain.question import Answer, Facts, Question, day_start, slot_after
from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import day_of, day_text
from whenabouts.rules.job.attempts import startable
from whenabouts.rules.job.controls import TRIGGERED
from whenabouts.rules.job.endings import attempt_entry
from whenabouts.rules.job.forecast import caught_up
from whenabouts.rules.job.hours import waiting_for_hours
from whenabouts.rules.job.judging import absence_message, day_off_message
from whenabouts.rules.job.state import HistoryEntry, LiveRun
from whenabouts.rules.policy import HISTORY_ALWAYS_KEPT
from whenabouts.rules.statuses import FAILURES, STOPPED, Outcome, Status

_RECORDS_READ = 2_000
_ATTEMPTS_SHOWN = 20


def recorded(work: UnitOfWork, name: str, first: int, last: int, most: int) -> list[HistoryEntry]:
    """Oldest first."""
    return [row_entry(row) for row in work.transaction.history.of_slots(name, first, last, most)][
        ::-1
    ]


def what_happened(
    work: UnitOfWork, name: str, facts: Facts | None, question: Question, run: LiveRun | None
) -> Answer | None:
    """None when no slot had fired. A job that was removed has no `facts`."""
    start, end = question.midnight(), question.at
    if question.whole_day:
        start = day_start(facts.job, question) if facts else start
        end = max(question.midnight(1) - 1, run.slot if run else 0)
    elif run:
        start = min(start, run.slot)
    entries = recorded(work, name, start, end, _RECORDS_READ)
    slots = _last_record_by_slot(entries, start, run, facts is not None)
    live = [r for r in facts.job.scheduled_runs() if start <= r.slot <= end] if facts else []
    under_way = {r.slot: r for r in live if r.slot <= work.context.now}
    if not slots and not under_way:
        return None
    slot = max([*slots, *under_way])
    if question.whole_day:
        slot = max([*slots, *under_way], key=lambda at: (_severity(slots.get(at)), at))
    troubled = question.whole_day and _severity(slots.get(slot)) > 0
    if facts and run and slot < run.slot <= end and is_unfired(facts, run) and not troubled:
        return None
    attempts = recorded(work, name, slot, slot, _ATTEMPTS_SHOWN)
    if facts and slot in under_way:
        answer = _live(work, facts, question, under_way[slot], attempts)
    else:
        answer = _ended(name, facts, question, slot, attempts or [slots[slot]])
    if question.whole_day and len(slots) > 1:
        answer = answer._replace(notes=(*answer.notes, _tally(slots, len(entries))))
    return answer


def manual_run_under_way(work: UnitOfWork, facts: Facts, question: Question) -> Answer | None:
    """For a question about now. A scheduled run that is also under way comes first."""
    running = [run for run in facts.job.runs if run.claim is not None]
    is_now = not question.whole_day and question.at == facts.context.now
    if is_now and running and all(run.manual for run in running):
        return _live(work, facts, question, running[0], [])
    return None


def waiting_for_group(work: UnitOfWork, facts: Facts, question: Question) -> Answer | None:
    """For a question about now. The run may be from an earlier day, or a manual one."""
    job, now, why = facts.job, facts.context.now, facts.group_wait
    if why is None or question.whole_day or question.at != now:
        return None
    run = startable(caught_up(job, facts.context), now, UNLIMITED)
    if run is None:
        return None
    if run.manual:
        message = Message("group.manual_waits", at=question.text(run.ready_at), why=why)
    else:
        slot = question.text(run.slot)
        message = Message("explain.due", what=slot_words(run.kind), slot=slot, why=why)
    attempts = recorded(work, job.name, run.slot, run.slot, _ATTEMPTS_SHOWN)
    return Answer("waiting", message, run.slot, run.kind, tuple(attempts))


def held_until_hours(facts: Facts, question: Question) -> Answer | None:
    """For a question about now, on an agent's job. The run may be from an earlier day."""
    job, now = facts.job, facts.context.now
    if not job.hours or job.status != Status.ACTIVE or question.whole_day or question.at != now:
        return None
    run = waiting_for_hours(caught_up(job, facts.context), now)
    if run is None:
        return None
    why = Message("agent.waits_for_hours", at=question.text(run.ready_at))
    slot = question.text(run.slot)
    message = Message("explain.due", what=slot_words(run.kind), slot=slot, why=why)
    return Answer("waiting", message, run.slot, run.kind)


def with_later_result(
    work: UnitOfWork, facts: Facts, question: Question, run: LiveRun, judged: Answer
) -> Answer:
    """A slot that was not due at the time in question has fallen due since: say how it went."""
    then = question._replace(at=run.slot)
    later = what_happened(work, facts.job.name, facts, then, run)
    later = later or without_record(work, facts, then, run)
    if later is None or later.slot != run.slot or not _overrules(later, judged):
        return judged
    # The record beats a verdict from settings that may have changed since.
    times = {"at": question.text(question.at), "slot": question.text(run.slot)}
    early = Message("explain.early", what=slot_words(run.kind), **times)
    message = Message("explain.since_then", message=early, sequel=later.message)
    return later._replace(decision=Decision.SKIP_EARLY.value, message=message)


def _overrules(later: Answer, judged: Answer) -> bool:
    if judged.decision == Decision.SKIP_EARLY:
        return True
    return bool(later.entries) and later.decision != judged.decision


def is_unfired(facts: Facts, run: LiveRun) -> bool:
    job = facts.job
    if job.status == Status.COMPLETED or job.next is None or not job.timetable.in_time(job.next):
        return False
    return job.next.at <= run.slot <= facts.context.now


def without_record(
    work: UnitOfWork, facts: Facts, question: Question, run: LiveRun | None
) -> Answer | None:
    """Why history is silent about a time that has passed, if there is more to it than the rules."""
    job, end = facts.job, question.midnight(1) - 1 if question.whole_day else question.at
    due = run if run and (question.whole_day or run.slot <= end) else None
    if due and is_unfired(facts, due):
        why = facts.obstacle or facts.group_wait or Message("explain.not_taken")
        message = Message(
            "explain.due", what=slot_words(due.kind), slot=question.text(due.slot), why=why
        )
        return Answer("overdue", message, due.slot, due.kind)
    if end < job.origin.anchor:
        message = Message("explain.not_created", created=question.text(job.origin.anchor))
        return Answer("not_created", message)
    history = work.transaction.history
    old = end < facts.context.now - job.policy.keep_history
    if (
        old
        and (due or not job.timetable.cadence.known_ahead)
        and not history.of_slots(job.name, 0, end, 1)
    ):
        kept = history.newest(job.name, limit=HISTORY_ALWAYS_KEPT)
        if len(kept) == HISTORY_ALWAYS_KEPT:
            message = Message("explain.pruned", date=day_text(question.day))
            return Answer(
                "pruned", message, due.slot if due else None, advice=Message("explain.do_keep")
            )
    if job.status == Status.COMPLETED and (job.last is None or job.last.at < end):
        why = Message(f"job.ended_{job.reason}")
        return Answer(Status.COMPLETED, Message("explain.completed", why=why))
    if due and due.slot <= facts.context.now:
        message = Message("explain.no_record", slot=question.text(due.slot))
        return Answer("no_record", message, due.slot, due.kind)
    return None


def _last_record_by_slot(
    entries: list[HistoryEntry], start: int, run: LiveRun | None, has_schedule: bool
) -> dict[int, HistoryEntry]:
    """By slot. A merged skip stands for the slot in question, if it holds it."""
    slots: dict[int, HistoryEntry] = {}
    for entry in entries:
        last = entry.last_slot or entry.slot
        if TRIGGERED in entry.key and entry.slot not in slots:
            continue  # A triggered run is no slot, unlike a replay or a run of a backfill.
        if run and entry.slot <= run.slot <= last:
            slots[run.slot] = entry
        elif entry.slot >= start or not has_schedule:
            slots[entry.slot] = entry
        elif run and last < run.slot:
            slots[last] = entry
    return slots


def _severity(entry: HistoryEntry | None) -> int:
    """Of a whole day, the slot to speak of is the one that went worst."""
    return (
        0 if entry is None else 2 * (entry.outcome in FAILURES) + (entry.outcome == Outcome.SKIPPED)
    )


def _tally(slots: dict[int, HistoryEntry], records: int) -> Message:
    counts = Counter(entry.outcome for entry in slots.values())
    failed = sum(counts[outcome] for outcome in FAILURES)
    tally = Message(
        "explain.tally",
        good=counts[Outcome.SUCCEEDED],
        failed=failed,
        skips=counts[Outcome.SKIPPED],
    )
    if records < _RECORDS_READ:
        return tally
    return Message("explain.tally_cut", tally=tally, most=_RECORDS_READ)


def _live(
    work: UnitOfWork, facts: Facts, question: Question, run: LiveRun, attempts: list[HistoryEntry]
) -> Answer:
    fields = {"what": slot_words(run.kind), "slot": question.text(run.slot), "attempt": run.attempt}
    if run.claim is not None:
        [so_far] = read_so_far(work.transaction, [run])
        entry = attempt_entry(facts.job, run, Outcome.RUNNING, run.claimed_at)
        attempts.append(entry.replace(**so_far._asdict()))
        since = question.text(run.claimed_at or run.slot)
        decision: str = Outcome.RUNNING
        key = "explain.running_manual" if run.manual else "explain.running"
        message = Message(key, since=since, **fields)
        if facts.obstacle:
            message = Message("explain.but", message=message, why=facts.obstacle)
    elif run.began_at is not None:
        at = question.text(run.ready_at)
        decision, message = Decision.RETRY.value, Message("explain.retry", at=at, **fields)
    else:
        why = facts.obstacle or facts.group_wait or Message("explain.not_taken")
        decision, message = "waiting", Message("explain.due", why=why, **fields)
    return Answer(decision, message, run.slot, run.kind, tuple(attempts))


def _ended(
    name: str, facts: Facts | None, question: Question, slot: int, attempts: list[HistoryEntry]
) -> Answer:
    last = attempts[-1]
    fields = {"what": slot_words(last.kind), "slot": question.text(slot)}
    decision: str = last.outcome
    advice = None
    why = last.message or Message(f"cli_words.{last.outcome}")
    notes: tuple[Message, ...] = ()
    if last.outcome == Outcome.SUCCEEDED:
        started = question.text(last.started_at or slot)
        message = Message("explain.succeeded", started=started, **fields)
    elif last.outcome == Outcome.SKIPPED:
        decision = last.reason or Outcome.SKIPPED
        if facts:
            drawn = slot_after(facts.job, slot - 1)
            day = drawn.day if drawn and drawn.at == slot else day_of(slot, question.zone)
            advice = advice_on_day(last.reason, facts.job, day)
        if last.last_slot:
            span = {"first": question.text(last.slot), "last": question.text(last.last_slot)}
            notes = (Message("explain.merged", **span),)
            if facts and last.reason == Decision.SKIP_NON_WORKING_DAY:
                # The record names the first day off in the row, which may be another day.
                verdict = facts.job.timetable.verdict(day)
                why = why if verdict.is_working else day_off_message(day, verdict)
            elif facts and last.reason == Decision.SKIP_ABSENT:
                absence = facts.context.absences.covering(facts.job, day)
                why = absence_message(absence) if absence else why
        message = Message("explain.skipped", why=why, **fields)
    elif last.reason == STOPPED:
        message = Message("steer.explain_stopped", **fields)
    else:
        advice = Message("explain.do_replay", job=shlex.quote(name))
        message = Message("explain.failed", attempt=last.attempt, why=why, **fields)
    return Answer(decision, message, slot, last.kind, tuple(attempts), advice, notes)
