"""Why `on_days` leaves a date out, and why `roll` moved one."""

from whenabouts.messages import Message
from whenabouts.rules.instants import day_text
from whenabouts.rules.job.state import JobState


def moved_here(job: JobState, day: int) -> Message | None:
    days = job.timetable.cadence.days
    off = days and days.moved_from(day, job.origin)
    return _about_day_off("days.moved", job, off) if off else None


def why_left_out(job: JobState, day: int) -> Message | None:
    cadence = job.timetable.cadence
    if cadence.days is None or cadence.has_day(day, job.origin):
        return None
    if target := cadence.days.moved_to(day, job.origin):
        return _about_day_off("days.moved_away", job, day, to=day_text(target))
    return Message("days.left_out", date=day_text(day), rule=cadence.days.rule.text)


def _about_day_off(key: str, job: JobState, day: int, **fields: str) -> Message:
    verdict = job.timetable.verdict(day)
    source = verdict.source if job.timetable.calendar else "weekdays"
    if name := verdict.translated_name or verdict.name:
        return Message(f"{key}_holiday", date=day_text(day), name=name, source=source, **fields)
    return Message(key, date=day_text(day), source=source, **fields)
