"""A backend for Django's task interface. Each enqueued task is a job that runs once."""

import inspect
import json
import os
import pkgutil
import re
import socket
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import django
from asgiref.sync import sync_to_async
from django.conf import settings
from django.utils import timezone

from whenabouts import Message, Record, Run, ScheduleError, WhenaboutsError
from whenabouts.django import scheduler
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.scheduler.facade import MAX_RESULT_BYTES, Facade, result_text

if TYPE_CHECKING or django.VERSION < (6,):
    from django_tasks import base, signals, task_backends
    from django_tasks.backends.base import BaseTaskBackend
    from django_tasks.exceptions import TaskResultDoesNotExist
    from django_tasks.utils import normalize_json
else:
    from django.tasks import base, signals, task_backends
    from django.tasks.backends.base import BaseTaskBackend
    from django.tasks.exceptions import TaskResultDoesNotExist
    from django.utils.json import normalize_json

__all__ = ["Backend"]

_NAME_PREFIX = "task-"
_KEPT = "7d"
_OPTIONS = (
    "attempts",
    "backoff",
    "backoff_factor",
    "capture_logs",
    "group",
    "group_limit",
    "group_rate",
    "notify",
    "notify_on",
    "on_crash",
    "remove_after",
    "timeout",
)
# History keeps an exception as text, so a note on it carries the full name of its class.
_CLASS_NOTE = "Exception class: "


class Backend(BaseTaskBackend):
    """Stores tasks in the Django app's scheduler. `OPTIONS` holds job options for all of them."""

    supports_defer = True
    supports_async_task = True
    supports_get_result = True

    def __init__(self, alias: str, params: dict[str, Any]) -> None:
        super().__init__(alias, params)
        for name in self.options:
            if name not in _OPTIONS:
                known = ", ".join(_OPTIONS)
                raise ScheduleError(Message("task.bad_option", option=str(name), known=known))

    def enqueue(
        self, task: "base.Task[Any, Any]", args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> "base.TaskResult[Any]":
        """Store the task. Inside `atomic()`, it runs only if the transaction commits."""
        self.validate_task(task)
        now, run_after = scheduler.now, task.run_after
        if run_after and timezone.is_naive(run_after):
            run_after = timezone.make_aware(run_after, timezone.get_default_timezone())
        stored = {
            "task": f"{task.func.__module__}:{task.func.__qualname__}",
            "args": _as_json(args),
            "kwargs": _as_json(kwargs),
            "backend": self.alias,
            "queue": task.queue_name,
            "takes_context": task.takes_context,
            "run_after": run_after and run_after.isoformat(),
            "enqueued_at": now.isoformat(),
        }
        # Building the result imports the task as a worker will, so one that cannot be is refused.
        result = _result(uuid4().hex, stored, [])
        options: dict[str, Any] = {"remove_after": _KEPT, **self.options}
        scheduler.add(
            _NAME_PREFIX + result.id,
            once=max(now, run_after or now),
            grace="unlimited",
            call=run_async_task if inspect.iscoroutinefunction(task.func) else run_task,
            kwargs=stored,
            queue=task.queue_name,
            description=task.module_path,
            tags=f"task:{task.module_path}",
            keep_history=options["remove_after"],
            **options,
        )
        signals.task_enqueued.send_robust(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> "base.TaskResult[Any]":
        """The task as it stands in the store, from any process."""
        result_id = str(result_id)
        is_id = re.fullmatch("[0-9a-f]{32}", result_id)
        found = Facade(scheduler).stored_call(_NAME_PREFIX + result_id) if is_id else None
        if found is None or "task" not in found.kwargs:
            raise TaskResultDoesNotExist(result_id)
        result = _result(result_id, found.kwargs, found.records)
        last = found.records[-1] if found.records else None
        if found.job.running:
            return replace(result, status=base.TaskResultStatus.RUNNING)
        if found.has_live_runs or (last is None and found.job.status != Status.COMPLETED):
            return result
        finished_at = (last.finished_at or last.slot) if last else None
        if last and last.outcome == Outcome.SUCCEEDED:
            return _succeeded(result, finished_at, last.result)
        if last is None:  # It was cancelled before it was due.
            result.errors.append(_scheduler_error(found.job.message))
        return _failed(result, finished_at)


# Stored jobs name these two functions and their arguments, so neither may be renamed.


def run_task(run: Run, **stored: Any) -> Any:
    attempt = _Attempt(run, stored)
    attempt.send_started()
    try:
        with attempt.noting_failure():
            return attempt.succeed(attempt.result.task.call(*attempt.args, **attempt.kwargs))
    finally:
        attempt.send_finished()


async def run_async_task(run: Run, **stored: Any) -> Any:
    # Importing the task and calling the signals' receivers may block, so both leave the loop.
    attempt = await sync_to_async(_Attempt)(run, stored)
    await sync_to_async(attempt.send_started)()
    try:
        with attempt.noting_failure():
            return attempt.succeed(await attempt.result.task.acall(*attempt.args, **attempt.kwargs))
    finally:
        await sync_to_async(attempt.send_finished)()


class _Attempt:
    """One try at a task, and the result that its context and the signals show."""

    def __init__(self, run: Run, stored: dict[str, Any]) -> None:
        earlier = scheduler.history(run.job, limit=0) if run.attempt > 1 else []
        ended = [record for record in reversed(earlier) if record.outcome != Outcome.RUNNING]
        result = _result(run.job.removeprefix(_NAME_PREFIX), stored, ended)
        now = _django_time(scheduler.now)
        self.result = replace(
            result,
            status=base.TaskResultStatus.RUNNING,
            started_at=result.started_at or now,
            last_attempted_at=now,
            worker_ids=[*result.worker_ids, f"{socket.gethostname()}:{os.getpid()}"],
        )
        context = [base.TaskContext(task_result=self.result)] if result.task.takes_context else []
        self.args, self.kwargs = [*context, *stored["args"]], stored["kwargs"]
        self._sender = type(task_backends[result.backend])

    def send_started(self) -> None:
        signals.task_started.send_robust(self._sender, task_result=self.result)

    def send_finished(self) -> None:
        signals.task_finished.send_robust(self._sender, task_result=self.result)

    def succeed(self, returned: object) -> Any:
        value = _as_json(returned)
        if value is not None and result_text(value) is None:
            raise ScheduleError(Message("task.bad_result", limit=MAX_RESULT_BYTES // 1024))
        self.result = _succeeded(self.result, scheduler.now, value)
        return value

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(error, SystemExit) and error.code in (None, 0):
                self.succeed(None)  # The scheduler records this as a success too.
                raise
            path = f"{type(error).__module__}.{type(error).__qualname__}"
            text = "".join(traceback.format_exception(error))
            self.result = _failed(self.result, scheduler.now)
            self.result.errors.append(base.TaskError(exception_class_path=path, traceback=text))
            with suppress(AttributeError):  # A frozen exception takes no note.
                error.add_note(_CLASS_NOTE + path)
            raise


def _task(stored: Mapping[str, Any]) -> "base.Task[Any, Any]":
    try:
        found = pkgutil.resolve_name(stored["task"])
    except (ImportError, AttributeError, ValueError) as error:
        problem = Message("task.not_importable", task=stored["task"], error=str(error))
        raise ScheduleError(problem) from error
    fields: dict[str, Any] = {
        "backend": stored["backend"],
        "queue_name": stored["queue"],
        "takes_context": stored["takes_context"],
        "run_after": stored["run_after"]
        and _django_time(datetime.fromisoformat(stored["run_after"])),
    }
    # The name belongs to the `Task` after `@task`, but to the function after `other = task(f)`.
    if isinstance(found, base.Task):
        return replace(found, priority=base.DEFAULT_TASK_PRIORITY, **fields)
    return base.Task(func=found, **fields)


def _result(
    result_id: str, stored: Mapping[str, Any], records: Sequence[Record]
) -> "base.TaskResult[Any]":
    """A task that is ready to run, after these records, oldest first."""
    attempts = [record for record in records if record.started_at]
    return base.TaskResult(
        task=_task(stored),
        id=result_id,
        status=base.TaskResultStatus.READY,
        enqueued_at=_django_time(datetime.fromisoformat(stored["enqueued_at"])),
        started_at=_django_time(attempts[0].started_at) if attempts else None,
        last_attempted_at=_django_time(attempts[-1].started_at) if attempts else None,
        finished_at=None,
        args=stored["args"],
        kwargs=stored["kwargs"],
        backend=stored["backend"],
        errors=[
            _error_of(record)
            for record in records
            if record.outcome not in (Outcome.RUNNING, Outcome.SUCCEEDED)
        ],
        worker_ids=[f"{record.host}:{record.pid}" for record in attempts],
    )


def _succeeded(
    result: "base.TaskResult[Any]", at: datetime | None, value: object
) -> "base.TaskResult[Any]":
    result = replace(result, status=base.TaskResultStatus.SUCCESSFUL, finished_at=_django_time(at))
    object.__setattr__(result, "_return_value", value)  # The interface has no other way to set it.
    return result


def _failed(result: "base.TaskResult[Any]", at: datetime | None) -> "base.TaskResult[Any]":
    return replace(result, status=base.TaskResultStatus.FAILED, finished_at=_django_time(at))


def _error_of(record: Record) -> "base.TaskError":
    output = record.output or ""
    paths = re.findall(rf"(?m)^[ |]*{_CLASS_NOTE}(\S+)$", output)
    if paths and record.outcome == Outcome.FAILED:
        return base.TaskError(exception_class_path=paths[-1], traceback=output)
    return _scheduler_error(record.message, output)


def _scheduler_error(*texts: str | None) -> "base.TaskError":
    """For an ending that the task did not raise, such as a timeout, a crash or a skip."""
    return base.TaskError(
        exception_class_path=f"whenabouts.{WhenaboutsError.__name__}",
        traceback="\n".join(filter(None, texts)),
    )


def _as_json(value: object) -> Any:
    """As it will be read back: Django allows keys such as numbers, which JSON turns into text."""
    return json.loads(json.dumps(normalize_json(value)))


def _django_time(moment: datetime | None) -> datetime | None:
    if moment is None or settings.USE_TZ:
        return moment
    return timezone.make_naive(moment, timezone.get_default_timezone())
