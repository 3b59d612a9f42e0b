"""Why a job with no times of its own has not started: it waits for its parent, or a person."""

import shlex

from whenabouts.messages import Message
from whenabouts.queries.explain.question import Answer, Facts, Question
from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import day_text
from whenabouts.rules.job.chain_forecast import chain_forecast
from whenabouts.rules.job.chains import waits_for
from whenabouts.rules.job.state import JobState
from whenabouts.rules.statuses import PauseReason, Status

WAITING = "waiting"


def in_chain(facts: Facts, question: Question, recorded: Answer | None) -> Answer | None:
    """`recorded` is the answer from history and the live runs, if they have one."""
    job, parent = facts.job, facts.job.timetable.cadence.parent
    if job.reason == PauseReason.MANUAL:
        advice = Message("chain.do_trigger", job=shlex.quote(job.name))
        return recorded or Answer(PauseReason.MANUAL, Message("chain.is_manual"), advice=advice)
    if parent is None or job.status != Status.ACTIVE:
        return recorded
    ask_parent = Message("chain.do_explain", job=shlex.quote(parent))
    if question.past:
        message = Message("chain.no_slot", date=day_text(question.day), parent=parent)
        return recorded or Answer("no_slot", message, advice=ask_parent)
    live = job.scheduled_runs()
    if live and question.at <= max(facts.context.now, *(run.slot for run in live)):
        if all(run.slot > facts.context.now for run in live):
            message = Message("chain.in_delay", parent=parent, slot=question.text(live[0].slot))
            return Answer(Decision.SKIP_EARLY.value, message, live[0].slot)
        return recorded
    notes = _prospects(facts, question)
    if recorded and question.midnight() <= facts.context.now:
        return recorded._replace(notes=(*recorded.notes, waits_for(job), *notes))
    return Answer(WAITING, waits_for(job), advice=ask_parent, notes=notes)


def _prospects(facts: Facts, question: Question) -> tuple[Message, ...]:
    if not facts.ancestors:
        return ()
    notes = [_state_of(facts.ancestors[0])]
    after = max(facts.context.now, question.at) - 1
    if planned := next(chain_forecast(facts.job, facts.ancestors, after, facts.context), None):
        notes.append(Message("chain.expected", slot=question.text(planned.at)))
    return tuple(filter(None, notes))


def _state_of(parent: JobState) -> Message | None:
    if any(run.claim for run in parent.runs):
        return Message("chain.parent_running", parent=parent.name)
    if any(run.began_at is not None for run in parent.runs):
        return Message("chain.parent_retrying", parent=parent.name)
    if parent.reason == PauseReason.MANUAL:
        return Message("chain.parent_manual", parent=parent.name)
    if parent.status == Status.PAUSED:
        return Message("chain.parent_paused", parent=parent.name)
    return None
