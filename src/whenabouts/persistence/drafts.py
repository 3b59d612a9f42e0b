"""What a declaration would make of a job. Nothing is written here, so `preview` can ask too."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from operator import attrgetter
from typing import Any

from msgspec import Struct, structs

from whenabouts.actions.call.references import required_callables
from whenabouts.messages import Message
from whenabouts.options.declaration import Declaration
from whenabouts.options.parse.moments import read_once
from whenabouts.options.parse.zones import default_zone, find_zone
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, blank_state, read_state, to_text
from whenabouts.persistence.masks import may_have_masks, restore_secrets
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.cadences.once import RELATIVE_TEXT, is_relative, resolve_relative
from whenabouts.rules.draws import job_seed
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.job import controls, edits
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.day_edits import refuse_if_no_day
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import EndReason, PauseReason, Status
from whenabouts.rules.week_tables import is_table
from whenabouts.store.rows import DELETED, FORMAT_OF_OPTION, JobRow
from whenabouts.timezones import load_zone

ADDED, CHANGED, UNCHANGED = "added", "changed", "unchanged"
_BLANK_ROW = JobRow(id=0, revision=0, status=Status.ACTIVE)
_declared = attrgetter("schedule", "policy", "action", "seed", "queue", "need")


def format_needed(declaration: Declaration) -> int:
    """The lowest format that can hold the job, so that every version that can run it does."""
    needed = 1 if _has_plain_hours(declaration.schedule) else 2
    for option in (*declaration.schedule, *declaration.policy, *declaration.action):
        if option in FORMAT_OF_OPTION:
            needed = max(needed, FORMAT_OF_OPTION[option])
    return needed


def _has_plain_hours(schedule: dict[str, Any]) -> bool:
    """Format 1 has no tables by weekday, no parts in `daily`, and only lengths for `session`."""
    if "daily" in schedule:
        return not is_table(schedule["daily"]) and len(schedule["daily"]) == 2
    return "session" not in schedule or (
        isinstance(schedule["session"], int)
        and not is_table(schedule["checkin"])
        and not is_table(schedule["checkout"])
    )


class Draft(Struct, gc=False):
    row: JobRow
    """Its declared columns are final; its progress is still to be taken from `job`."""
    job: JobState
    change: str
    warnings: Sequence[Message]


class Drafter:
    def __init__(
        self,
        context: TransitionContext,
        store_secret: bytes,
        given_secret: bytes | None,
        source: str | None,
        unqueue: Callable[[JobRow, JobState], None] = lambda row, job: None,
    ) -> None:
        """`unqueue` brings in all the queued runs of a job that is about to change."""
        self._unqueue = unqueue
        self._context = context
        self._secret = store_secret
        self._given_secret = given_secret
        self._source = source
        self._default_zone = ""
        self._generations = count(int.from_bytes(os.urandom(8)) >> 1)
        self._first_slots: dict[str, Moment | None] = {}
        """New jobs on one schedule that draws nothing all begin with the same slot."""

    def draft(self, declaration: Declaration, old: JobRow | None, replace: bool = False) -> Draft:
        kept = None if replace or (old and old.status == DELETED) else old
        row = self.declared_row(declaration, kept)
        warnings: Sequence[Message] = ()
        if may_have_masks(row):
            declaration, warnings = restore_secrets(declaration, old)
            row = self.declared_row(declaration, kept)
        if old is None:
            draft = self._new(row)
        elif kept is None:
            draft = self._replacing(old, structs.replace(row, id=old.id))
        else:
            draft = self._updating(declaration, old, row)
        if warnings:
            draft.warnings = [*warnings, *draft.warnings]
        return draft

    def _updating(self, declaration: Declaration, old: JobRow, row: JobRow) -> Draft:
        was = self._read(old)
        same = _declared(row) == _declared(old)
        if was and same and old.reason not in (EndReason.REMOVED, PauseReason.CORRUPT):
            return Draft(row, was, UNCHANGED, ())
        # When only its options were damaged, the job's count and runs are still good.
        was = was or self._read(row)
        if was is None:
            return self._new(self._fresh_row(declaration, old), CHANGED)
        self._unqueue(old, was)
        if was.reason == PauseReason.CORRUPT:
            advance(was, self._context)
            was.status, was.reason = Status.ACTIVE, None
        job = blank_state(row, self._secret)
        job.has_children = was.has_children
        edits.redeclare(was, job, old.action, self._context)
        if job.next is None:
            refuse_if_no_day(job)
        warnings = edits.checkout_warnings(was, job) + edits.calendar_warnings(job)
        return Draft(row, job, CHANGED, warnings)

    def declared_row(self, declaration: Declaration, old: JobRow | None) -> JobRow:
        name, schedule, seed = declaration.name, declaration.schedule, declaration.seed
        if "timezone" not in schedule:
            schedule = {**schedule, "timezone": self._zone(old)}
        if "once" in schedule:
            repeats = declaration.decorated or self._source is not None
            schedule = self._with_instant(schedule, old, repeats)
        if seed is None and self._given_secret:
            seed = job_seed(self._given_secret, name)
        return structs.replace(
            old or _BLANK_ROW,
            name=name,
            min_format=format_needed(declaration),
            queue=declaration.policy.get("queue", "default"),
            group_name=declaration.policy.get("group"),
            need=required_callables(name, declaration.action),
            source=self._source,
            parent=(parent := schedule.get("follows")),
            parent_seen=old.parent_seen if old and old.parent == parent else None,
            schedule=to_text(schedule),
            policy=to_text(declaration.policy) if declaration.policy else "{}",
            action=to_text(declaration.action),
            seed=seed.hex() if seed else None,
            generation=old.generation if old else f"{next(self._generations):016x}",
            created_at=old.created_at if old else self._context.now,
        )

    def _with_instant(
        self, schedule: dict[str, Any], old: JobRow | None, repeats: bool
    ) -> dict[str, Any]:
        """Turns a relative `once` into an instant.

        A file or decorator `repeats` its declaration at each start, so the same text keeps the
        instant that it first got.
        """
        once = schedule["once"]
        if old is not None and RELATIVE_TEXT in old.schedule:
            with suppress(*CORRUPT_ROW_ERRORS):
                stored = json.loads(old.schedule)
                instant, text = stored["once"], stored[RELATIVE_TEXT]
                if once == instant or (repeats and once == text):
                    return {**schedule, "once": read_once(instant), RELATIVE_TEXT: text}
        if not is_relative(once):
            return schedule
        at = resolve_relative(once, self._context.now, load_zone(schedule["timezone"]))
        return {**schedule, "once": to_datetime(at).isoformat(), RELATIVE_TEXT: once}

    def _fresh_row(self, declaration: Declaration, old: JobRow) -> JobRow:
        """A new job that takes over the row of `old`."""
        return structs.replace(self.declared_row(declaration, None), id=old.id)

    def _new(self, row: JobRow, change: str = ADDED) -> Draft:
        job = blank_state(row, self._secret)
        key = row.schedule + row.policy
        job.next = self._first_slots.get(key)
        if job.next is None:
            edits.begin(job, self._context)
            if job.next is None:
                refuse_if_no_day(job)
            if job.status == Status.ACTIVE and not job.origin.seed and job.gap_start is None:
                self._first_slots[key] = job.next
        return Draft(row, job, change, tuple(edits.calendar_warnings(job)))

    def _replacing(self, old: JobRow, row: JobRow) -> Draft:
        was = self._read(old)
        if was:
            self._unqueue(old, was)
        warnings = controls.end(was, EndReason.CANCELLED, self._context) if was else []
        draft = self._new(row, ADDED if old.status == DELETED else CHANGED)
        for run in was.runs if was else ():
            run.counts = False
            draft.job.runs.append(run)
        draft.warnings = [*warnings, *draft.warnings]
        return draft

    def _read(self, row: JobRow) -> JobState | None:
        try:
            return read_state(row, self._secret)
        except CORRUPT_ROW_ERRORS:
            return None

    def _zone(self, old: JobRow | None) -> str:
        """A job that names no zone keeps the one that it was first stored with."""
        if old is not None:
            with suppress(*CORRUPT_ROW_ERRORS):
                return find_zone(json.loads(old.schedule)["timezone"])
        self._default_zone = self._default_zone or default_zone()
        return self._default_zone
