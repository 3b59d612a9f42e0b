"""The evidence behind an explanation, as labelled lines."""

from collections.abc import Iterator
from itertools import islice

from whenabouts.messages import Message, current_language
from whenabouts.queries.explain.groups import group_rules
from whenabouts.queries.explain.question import Facts, Question, runs_of, slots_of_day
from whenabouts.rules.instants import END_OF_TIME, day_text, to_datetime
from whenabouts.rules.job.backfill import progress_of
from whenabouts.rules.job.judging import absence_message, day_off_message
from whenabouts.rules.job.moves import moved_here
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.wording.schedule import describe_values

Detail = tuple[str, Message | str]
_DRAWS_SHOWN = 12


def evidence(facts: Facts, question: Question, run: LiveRun | None) -> Iterator[Detail]:
    job, timetable = facts.job, facts.job.timetable
    day = run.day if run else question.day
    yield "schedule", describe_values(timetable.values, current_language())
    yield "status", Message(f"cli_words.{job.status}" if facts.stored else "explain.not_stored")
    if facts.edited:
        yield "note", Message("explain.edited")
    if left := progress_of(job):
        yield "note", Message("backfill.under_way", number=left[0], slot=question.text(left[1]))
    yield "draw", day_draw(job, question)
    if moved := moved_here(job, day):
        yield "note", moved
    if not facts.exact:
        yield "note", Message("explain.example")
    if run:
        closes, opens = run.last_start(), question.text(run.slot)
        if closes < END_OF_TIME:
            yield "window", f"{opens} .. {question.text(closes)}"
        else:
            yield "window", Message("explain.window_open", start=opens)
    yield "calendar", _verdict(job, day)
    absence = facts.context.absences.covering(job, day)
    yield "absence", absence_message(absence) if absence else Message("explain.none")
    yield "limits", _limits(job)
    if job.policy.group:
        yield "group", group_rules(job.policy)
    yield "process", facts.obstacle or Message("explain.process_ready")


def day_draw(job: JobState, question: Question, most: int = _DRAWS_SHOWN) -> Message:
    moments, date = list(islice(slots_of_day(job, question), most + 1)), day_text(question.day)
    if not moments:
        return Message("explain.draw_none", date=date)
    times = [
        f"{to_datetime(run.slot, question.zone):%H:%M:%S}".removesuffix(":00")
        for moment in moments[:most]
        for run in runs_of(job, moment)
    ]
    times += ["…"] * (len(moments) > most)
    return Message("explain.draw", date=date, times=times, zone=question.zone.key)


def _verdict(job: JobState, day: int) -> Message:
    if job.timetable.calendar is None:
        return Message("explain.no_calendar")
    verdict = job.timetable.verdict(day)
    if not verdict.is_working:
        return day_off_message(day, verdict)
    message = Message("explain.working", date=day_text(day), source=verdict.source)
    if verdict.problem:
        return Message("skip.with_note", message=message, note=verdict.problem)
    return message


def _limits(job: JobState) -> Message:
    values = job.timetable.values
    limits: list[Message | str] = [
        f"{name} = {values[name]}" for name in ("not_before", "not_after") if name in values
    ]
    if "max_runs" in values:
        limits.append(Message("explain.runs_used", used=job.run_count, most=values["max_runs"]))
    return Message("explain.listed", items=limits) if limits else Message("explain.none")
