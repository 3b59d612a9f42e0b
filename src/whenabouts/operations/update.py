"""Changing some options of a stored job, by declaring it again from its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from whenabouts.context import (
    SchedulerContext,
    find_row,
    load,
    loads_calendars_first,
    retries_deadlocks,
)
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.declare import Request, left_completed, register, store_requests
from whenabouts.options.changes import with_changes
from whenabouts.options.declaration import Declaration, declare
from whenabouts.options.definitions import Defaults
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.problems import about
from whenabouts.persistence.drafts import CHANGED
from whenabouts.persistence.jobs import action_of
from whenabouts.queries.jobs import JobPresenter, ShownOptions
from whenabouts.records import Job
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import JobRow

_STAND_IN = "stored:function"
"""Validated in place of a function that stays, since a closure's stored name would be refused."""


@retries_deadlocks
@loads_calendars_first
def update_job(scheduler: SchedulerContext, name: str, changes: Mapping[str, Any]) -> Job:
    with scheduler.writing() as work:
        row = find_row(work, name, lock=True)
        load(work, row)  # Refuses a job that cannot be read.
        _check(row, changes)
        declaration = _changed(row, changes, scheduler.defaults)
        secret = scheduler.defaults.secret if "seed" in changes else None
        request = Request(declaration, kept_source=row.source)
        ((_, draft),) = store_requests(work, secret, None, [request])
        assert draft is not None  # `load` has refused a job of a newer format.
        warnings = [*declaration.warnings, *draft.warnings]
        if draft.job.status == Status.COMPLETED:
            if row.status != Status.COMPLETED:
                raise ScheduleError(left_completed(draft))
            warnings.append(left_completed(draft))
        if row.source and draft.change == CHANGED:
            warnings.append(Message("edit.file_will_undo", job=row.name, source=row.source))
        if declaration.functions:
            held = scheduler.runner.functions.of_job(row.name)
            declaration.functions = held | declaration.functions
            register(scheduler, [declaration])
        presenter = JobPresenter(work, scheduler.defaults.secret)
        return presenter.of_state(draft.row, draft.job, warnings)


def _check(row: JobRow, changes: Mapping[str, Any]) -> None:
    if not changes:
        problem = Message("edit.nothing")
    elif row.reason == EndReason.REMOVED:
        problem = Message("edit.dropped_from_file")
    elif row.source and changes.get("remove_after") is not None:
        problem = about("remove_after", None, Message("tags.remove_after_declared"))
    else:
        return
    raise ScheduleError(problem, Message("job.about", job=row.name, problem=problem))


def _changed(row: JobRow, changes: Mapping[str, Any], defaults: Defaults) -> Declaration:
    """Secrets are masked here, and put back when the declaration is stored."""
    shown = {key: value for key, value in ShownOptions(row, None).items() if key != "seed"}
    options = with_changes(shown, changes)
    if options.get("timezone") is None:
        options["timezone"] = defaults.options.get("timezone") or default_zone()
    keeps_call = "call" in options and "call" not in changes
    keeps_checkout_call = "on_checkout" not in changes and "call" in options.get("on_checkout", {})
    if keeps_call:
        options["call"] = _STAND_IN
    if keeps_checkout_call:
        options["on_checkout"] = {"call": _STAND_IN}
    declaration = declare(row.name, options, replace(defaults, options={}))
    action, stored = declaration.action, action_of(row.action)
    if keeps_call:
        action.pop("path", None)
        action.update({key: stored[key] for key in ("call", "local", "path") if key in stored})
    if keeps_checkout_call:
        action["on_checkout"] = stored["on_checkout"]
    if row.seed and "seed" not in changes:
        declaration.seed = bytes.fromhex(row.seed)
    return declaration
