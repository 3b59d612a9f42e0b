import functools
import subprocess
import sys
from typing import Annotated, Optional

import pytest

from tests.actions.support import SLOT, attempt, call, registered
from whenabouts.actions.call.signatures import signature_problem
from whenabouts.actions.context import Run
from whenabouts.actions.output import MESSAGE_LIMIT
from whenabouts.errors import Skip
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.output import OUTPUT_LIMIT

Alias = Run


class Unprintable(Exception):
    def __str__(self):
        raise SystemExit


def throw(error):
    def plain():
        raise error

    return plain


def throw_later(error):
    async def coroutine():
        raise error

    return coroutine


@pytest.mark.parametrize(
    "annotation",
    [
        Run,
        Run | None,
        Optional["Run"],
        Annotated[Run, "note"],
        "Run",
        "'Run'",
        "Alias",
        "Run | None",
        "whenabouts.Run",
        "None | whenabouts.Run",
        "t.Optional[whenabouts.Run]",
    ],
)
def test_a_parameter_annotated_run_gets_the_run(runner, annotation):
    seen = []

    def job(user: "NeverImported", context):  # noqa: F821
        seen.append((user, context.job, context.slot, context.kind, context.attempt, context.key))

    job.__annotations__["context"] = annotation
    assert call(runner, job, user=7).outcome == "succeeded"
    assert seen == [(7, "job", SLOT, None, 2, "key-1")]


@pytest.mark.parametrize("annotation", ["DryRun", "list[Run]", "Runner", type("Run", (), {})])
def test_other_annotations_get_nothing(runner, annotation):
    seen = []

    def job(run=None):
        seen.append(run)

    job.__annotations__["run"] = annotation
    call(runner, job)
    assert seen == [None]


def test_every_kind_of_callable_gets_its_run(runner):
    seen = []

    def note(label, run: Run):
        seen.append((label, run.key))

    def by_position(run: Run, /):
        note("position", run)

    async def later(run: Run):
        note("wrapped", run)

    @functools.wraps(later)
    def wrapper(*args, **kwargs):
        return later(*args, **kwargs)

    class Thing:
        __hash__ = None

        def method(self, run: "Run"):
            note("method", run)

        async def __call__(self, run: "Alias"):
            note("object", run)

    for job in (functools.partial(note, "partial"), by_position, wrapper, Thing().method, Thing()):
        assert call(runner, job).outcome == "succeeded"
    assert seen == [(x, "key-1") for x in ("partial", "position", "wrapped", "method", "object")]


def test_each_attempt_gets_its_own_copy_of_the_arguments(runner):
    action = registered(runner, lambda data: data["rows"][0].pop(), data={"rows": [[1]]})
    assert [runner.perform(action, attempt()).outcome for _ in "12"] == ["succeeded"] * 2
    assert action["kwargs"] == {"data": {"rows": [[1]]}}


@pytest.mark.parametrize("make", [throw, throw_later])
@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ValueError("no {luck}"), "ValueError: no {luck}"),
        (SystemExit(3), "SystemExit: 3"),
        (KeyboardInterrupt(), "KeyboardInterrupt"),
        (Unprintable(), "Unprintable"),
        (OSError("a\0b\udc80\nc"), "OSError: a\ufffdb\\udc80 c"),
    ],
)
def test_any_exception_is_a_failure_with_only_the_jobs_own_frames(runner, make, error, text):
    outcome, message, output, _ = call(runner, make(error.with_traceback(None)))
    assert (outcome, str(message)) == ("failed", text)
    assert "raise error" in output and output.count('File "') == 1
    assert b"\0" not in output.encode()


def test_a_huge_exception_is_cut(runner):
    _, message, output, _ = call(runner, throw(ValueError("я" * 1_000_000)))
    assert len(str(message)) == MESSAGE_LIMIT
    assert (
        output.startswith("Traceback") and OUTPUT_LIMIT < len(output.encode()) < OUTPUT_LIMIT + 50
    )


@pytest.mark.parametrize("make", [throw, throw_later])
def test_skip_records_a_skip(runner, make):
    outcome, message, output, _ = call(runner, make(Skip("nothing new")))
    assert (outcome, str(message), output) == ("skipped", "nothing new", None)


def test_a_generator_is_refused_and_fails(runner):
    def plain():
        yield

    async def asynchronous():
        yield

    for job in (plain, asynchronous):
        assert signature_problem(job, {}).key == "action.generator"
        outcome, message, _, _ = call(runner, job)
        assert (outcome, message.key) == ("failed", "action.generator")


def test_a_plain_function_sees_that_it_is_cancelled(runner):
    current, seen = attempt(), []

    def job(run: Run):
        seen.append(run.cancelled)
        current.cancel()
        seen.append(run.cancelled)

    action = registered(runner, job)
    runner.perform(action, current)
    assert runner.perform(action, current).message.key == "action.cancelled"
    assert seen == [False, True]


def test_a_checkout_runs_its_own_action(runner):
    seen = []
    up, down = (lambda: seen.append("up")), (lambda: seen.append("down"))
    main = registered(runner, up)
    runner.functions.register("job", {"main": up, "on_checkout": down})
    for kind in RunKind:
        runner.perform({**main, "on_checkout": main}, attempt(kind))
    runner.perform(main, attempt(RunKind.CHECKOUT))
    assert seen == ["up", "down", "up"]


def test_arguments_that_do_not_fit_are_named():
    def job(user, run: Run, loud=False): ...

    @functools.wraps(job)
    def supplies_the_user(**kwargs): ...

    assert signature_problem(job, {"user": 1}) is None
    assert signature_problem(supplies_the_user, {}) is None
    assert "'user'" in str(signature_problem(job, None))
    assert "'usr'" in str(signature_problem(job, {"usr": 1}))
    assert signature_problem(job, {"user": 1, "run": 2}).key == "action.run_in_kwargs"


def test_the_runner_loads_nothing_heavy_until_it_is_needed():
    code = (
        "import sys, whenabouts.actions.runner as r; r.Runner();"
        "print({'asyncio', 'subprocess', 'urllib3', 'ssl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
