"""`Toolkit`: one owner's tools, over a scheduler."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any

from whenabouts.agents import tools
from whenabouts.agents.delivery import action_options, check_delivery
from whenabouts.agents.limits import Limits
from whenabouts.agents.timing import Timing
from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.options.parse.ranges import read_hours
from whenabouts.options.parse.rates import read_rate
from whenabouts.options.parse.values import read_name
from whenabouts.options.parse.zones import find_zone
from whenabouts.options.problems import read_named, shown
from whenabouts.records import Job, Record, Slot
from whenabouts.rules.statuses import Outcome, SkipReason, Status
from whenabouts.rules.wording.until import humanize_until
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade
from whenabouts.timezones import load_zone

_TAG_OF_ALL = "agent"
_MAX_OWNER = 128
_PROMPT_START = 100
_RECORDS_SHOWN = 20
_POLICY = {
    "attempts": 3,
    "grace": "unlimited",
    # A job that schedules itself again may fall due before its delivery has returned.
    "overlap": "wait",
    "pause_after": 5,
    "remove_after": "30d",
}
# The scheduler's own advice for these names options that a model cannot give.
_REWORDED = {
    "job.stays_max_runs": "agent.used_up",
    "job.stays_deadline": "agent.no_slot_left",
    "job.stays_exhausted": "agent.no_slot_left",
    "job.is_completed": "agent.completed",
    "schedule.times_do_not_fit": "agent.times_do_not_fit",
    "calendar.ics_as_name": "calendar.unknown_code",
}

_Answer = dict[str, Any]


def owner_tag(owner: str) -> str:
    """The tag, and the group, of this owner's jobs."""
    owner = read_named("owner", owner, read_name)
    if len(owner) > _MAX_OWNER:
        raise ScheduleError(Message("agent.long_owner", most=_MAX_OWNER))
    return f"{_TAG_OF_ALL}:{owner}"


class Toolkit:
    """Tools with which a model schedules wake-ups for one owner. It is thread-safe.

    `deliver` holds the options of an action. The zone is the scheduler's unless one is given.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        *,
        owner: str,
        deliver: Mapping[str, Any],
        timezone: str | tzinfo | None = None,
        limits: Limits | None = None,
    ) -> None:
        check_delivery(deliver)
        self._scheduler, self._facade = scheduler, Facade(scheduler)
        self._tag, self._owner = owner_tag(owner), read_name(owner)
        self._prefix = f"{self._tag}/"
        self._deliver, self._limits = dict(deliver), limits or Limits()
        self._rate = f"{self._limits.max_per_day}/day"
        read_named("max_per_day", self._rate, read_rate)
        if timezone is None:
            self._zone = self._facade.default_zone()
        else:
            self._zone = load_zone(read_named("timezone", timezone, find_zone))

    def definitions(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `description` and `input_schema`."""
        return tools.definitions(self._limits, self._zone.key)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> dict[str, Any]:
        """The tool's answer as a JSON object. If the call is refused, the object has `error`."""
        try:
            given = tools.read_arguments(name, arguments, self._limits)
            answer: _Answer = getattr(self, f"_{name}")(given)
        except JobNotFound:
            # The job was removed just now. The scheduler's text may suggest another owner's.
            answer = {"error": self._not_found(given["name"]).render()}
        except ScheduleError as error:
            answer = {"error": _reworded(error).replace(self._prefix, "")}
        return {"now": self._local(self._scheduler.now), "timezone": self._zone.key, **answer}

    def _schedule(self, given: Mapping[str, Any]) -> _Answer:
        name, prompt, timing = given["name"], given["prompt"], self._timing(given)
        hours = read_hours(self._limits.hours) if self._limits.hours else ()
        options = {
            **action_options(
                self._deliver, owner=self._owner, name=name, prompt=prompt, hours=hours
            ),
            **_POLICY,
            "tags": [_TAG_OF_ALL, self._tag],
            "group": self._tag,
            "group_rate": self._rate,
            "description": " ".join(prompt.split())[:_PROMPT_START],
        }
        job = self._facade.add_within_quota(
            self._prefix + name, timing.schedule, options, self._tag, self._limits.max_jobs
        )
        slots = timing.slots if timing.is_once else self._scheduler.preview(job.name, count=3)
        if job.status == Status.PAUSED:
            timing.notes.append(Message("agent.still_paused"))
        elif job.next_run is None and job.running and not slots:
            timing.notes.append(Message("agent.used_up"))
        about = {"name": name, "status": str(job.status), "schedule": job.schedule}
        return about | self._plan(timing, slots) | _undeliverable([job])

    def _preview(self, given: Mapping[str, Any]) -> _Answer:
        timing = self._timing(given)
        return {"schedule": timing.schedule.describe()} | self._plan(timing, timing.slots)

    def _list(self, given: Mapping[str, Any]) -> _Answer:
        jobs = self._unfinished()
        answer = {"jobs": [self._shown(job) for job in jobs], "quota": self._quota()}
        return answer | _undeliverable(jobs)

    def _history(self, given: Mapping[str, Any]) -> _Answer:
        job = self._find(given["name"])
        records = self._scheduler.history(job.name, limit=_RECORDS_SHOWN)
        answer = self._about(job) | {"history": [self._entry(record) for record in records]}
        # A wake-up that waits for the daily limit or the hours has no record yet.
        if job.runnable and (found := self._scheduler.explain(job.name)).decision == "waiting":
            answer["why"] = found.message.replace(self._prefix, "")
        return answer

    def _pause(self, given: Mapping[str, Any]) -> _Answer:
        job = self._find(given["name"])
        return self._about(self._scheduler.pause(job.name, given.get("until")))

    def _resume(self, given: Mapping[str, Any]) -> _Answer:
        return self._about(self._scheduler.resume(self._find(given["name"]).name))

    def _cancel(self, given: Mapping[str, Any]) -> _Answer:
        return self._about(self._scheduler.cancel(self._find(given["name"]).name))

    def _timing(self, given: Mapping[str, Any]) -> Timing:
        return Timing(given, self._limits, self._zone, self._facade.now())

    def _unfinished(self) -> list[Job]:
        return self._facade.unfinished_jobs(self._tag)

    def _find(self, name: str) -> Job:
        stored = self._prefix + name
        for job in self._scheduler.tagged(self._tag).jobs(search=stored):
            if job.name == stored:
                return job
        raise ScheduleError(self._not_found(name))

    def _not_found(self, name: str) -> Message:
        if names := [shown(job.name.removeprefix(self._prefix)) for job in self._unfinished()]:
            return Message("agent.not_found_among", name=shown(name), names=names)
        return Message("agent.not_found", name=shown(name))

    def _plan(self, timing: Timing, slots: list[Slot]) -> _Answer:
        quota = self._quota()
        plan = {"next": [self._local(slot.at) for slot in slots], "quota": quota}
        notes = [note.render() for note in timing.notes]
        if not quota["wakeups_left"]:
            notes.append(Message("agent.day_used_up").render())
        if not timing.is_once and not all(slot.exact for slot in slots):
            notes.append(Message("agent.examples").render())
        return plan | ({"notes": notes} if notes else {})

    def _quota(self) -> dict[str, int]:
        jobs, starts = self._facade.quota_used(self._tag)
        return {
            "jobs_left": max(0, self._limits.max_jobs - jobs),
            "wakeups_left": max(0, self._limits.max_per_day - starts),
        }

    def _about(self, job: Job) -> _Answer:
        return self._shown(job) | _undeliverable([job])

    def _shown(self, job: Job) -> _Answer:
        # A paused one-off still has its slot, though the pause may make it a skip.
        at = None if job.status == Status.PAUSED else job.next_run
        answer = {
            "name": job.name.removeprefix(self._prefix),
            "status": str(job.status),
            "schedule": job.schedule,
            "next": [self._local(at)] if at else [],
            "countdown": at and humanize_until(at, self._scheduler.now, current_language()),
            "runs": job.run_count,
            "prompt": job.description,
        }
        # Why no process can run the job is a message for the operator.
        is_for_model = job.message and (job.reason or job.runnable)
        return answer | ({"why": job.message} if is_for_model else {})

    def _entry(self, record: Record) -> _Answer:
        entry = {
            "due_at": self._local(record.slot),
            "delivered": record.outcome == Outcome.SUCCEEDED,
            "outcome": str(record.outcome),
        }
        if record.last_slot and record.last_slot != record.slot:
            entry["last_due_at"] = self._local(record.last_slot)
        if record.started_at:
            entry |= {"attempt": record.attempt, "at": self._local(record.started_at)}
        if record.reason == SkipReason.LATE:
            # The scheduler's words are about windows and groups, which a model does not know.
            key = "agent.superseded" if record.group_wait is None else "agent.superseded_at_limit"
            entry["why"] = Message(key).render()
        elif record.message and not entry["delivered"]:
            entry["why"] = record.message
        return entry

    def _local(self, moment: datetime) -> str:
        return moment.astimezone(self._zone).isoformat(timespec="seconds")


def _reworded(error: ScheduleError) -> str:
    reason = error.reason
    if reason.key == "job.about":
        reason = reason.fields["problem"]
    if key := _REWORDED.get(reason.key):
        return Message(key, **reason.fields).render()
    if reason.key == "when.stopped":
        return Message("agent.when_is_only_timing", problem=error.render()).render()
    return error.render()


def _undeliverable(jobs: list[Job]) -> _Answer:
    if any(job.status != Status.COMPLETED and not job.runnable for job in jobs):
        return {"warning": Message("agent.no_process").render()}
    return {}
