import sys
from functools import partial

import pytest

from tests.actions.support import attempt, registered
from whenabouts.actions.call.references import reference_of, required_callables
from whenabouts.actions.runner import describe_action


def plain(): ...


class Thing:
    def method(self): ...

    @classmethod
    def shared(cls): ...

    def __call__(self): ...


def note_reference(function):
    function.while_decorating = reference_of(function, decorating=True)
    return function


@note_reference
def decorated(): ...


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "own_tasks.py"
    sys.modules.pop("own_tasks", None)


@pytest.mark.parametrize(
    ("function", "name", "local"),
    [
        (plain, "plain", False),
        (Thing.shared, "Thing.shared", False),
        (Thing().method, "Thing.method", True),
        (Thing(), "Thing", True),
        (partial(plain), "plain", True),
        (lambda: None, "<lambda>", True),
    ],
)
def test_a_function_is_local_when_an_import_would_not_find_it(function, name, local):
    assert reference_of(function) == (f"{__name__}:{name}", local)


def test_a_function_being_decorated_counts_as_importable():
    assert decorated.while_decorating == (f"{__name__}:decorated", False)


def test_jobs_require_the_same_callables_unless_their_function_is_local():
    assert (
        required_callables("a", {"command": "true"})
        == required_callables("a", {"http": "http://127.0.0.1"})
        == ""
    )
    shared, local = {"call": "m:f"}, {"call": "m:f", "local": True}
    assert required_callables("a", shared) == required_callables(
        "b", {"command": "true", "on_checkout": shared}
    )
    assert required_callables("a", local) != required_callables("b", local)


def test_a_local_function_is_runnable_only_while_registered_for_that_job(runner):
    action = registered(runner, lambda: None)
    assert runner.functions.check(required_callables("job", action)) is None
    assert (
        runner.functions.check(required_callables("other", action)).key == "action.not_registered"
    )
    runner.functions.forget("job")
    assert runner.functions.check(required_callables("job", action)).key == "action.not_registered"
    assert runner.perform(action, attempt()).message.key == "action.not_registered"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (None, "No module named 'own_tasks'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(2)", "SystemExit: 2"),
    ],
)
def test_a_failed_import_is_explained_and_tried_again(runner, module, source, text):
    action = {"call": "own_tasks:Jobs.work", "path": str(module.parent)}
    required = required_callables("job", action)
    if source:
        module.write_text(source)
    assert text in str(runner.functions.check(required))
    assert runner.functions.needs_import(required)
    module.write_text("class Jobs:\n    @staticmethod\n    def work(): raise ValueError('ran')")
    assert runner.functions.check(required) is None
    assert not runner.functions.needs_import(required)
    assert str(runner.perform(action, attempt()).message) == "ValueError: ran"


@pytest.mark.parametrize(("name", "key"), [("nope", "no_attribute"), ("number", "not_callable")])
def test_a_name_that_is_no_function_is_explained(runner, module, name, key):
    module.write_text("number = 1")
    second = {"call": f"own_tasks:{name}", "path": str(module.parent)}
    required = required_callables("job", {"call": "os:getpid", "on_checkout": second})
    assert runner.functions.check(required).key == f"action.{key}"


def test_a_module_of_the_same_name_from_another_folder_is_never_run_instead(runner, module):
    other = module.parent / "other" / module.name
    other.parent.mkdir()
    problems = []
    for file in (module, other):
        file.write_text("def work(): pass")
        action = {"call": "own_tasks:work", "path": str(file.parent)}
        problems.append(runner.functions.check(required_callables("job", action)))
    assert problems[0] is None and problems[1].key == "action.module_clash"


def test_what_another_version_wrote_is_not_runnable(runner):
    assert runner.functions.check("something new").key == "action.unknown"
    assert runner.perform({"new": 1}, attempt()).message.key == "action.unknown"


@pytest.mark.parametrize(
    ("action", "line"),
    [
        ({"command": ["echo", "a b"]}, "echo 'a b'"),
        ({"command": "a\n  b\n", "on_checkout": {"call": "m:f"}}, "a b → m:f"),
        ({"http": "https://me:pw@example.org/x"}, "POST https://me:***@example.org/x"),
    ],
)
def test_an_action_is_described_in_one_line(action, line):
    assert describe_action(action) == line
