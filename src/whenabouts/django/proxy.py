"""The object that a project imports as `scheduler`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from whenabouts.django.connections import with_clean_connections
from whenabouts.django.current import current, register
from whenabouts.django.transactions import Write, commit_within_test, perform

_WRITES = ("add", "update", "pause", "resume", "cancel", "remove", "trigger", "skip")
_Function = Callable[..., Any]


class SchedulerProxy:
    """Passes each call on to the scheduler in use, which tests replace."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Tools that inspect modules must not need the settings.
            raise AttributeError(name)
        if name in _WRITES:
            return _writer(name, None)
        commit_within_test()
        return getattr(current(), name)

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> Any:
        return _writer("add_many", None)(list(jobs))

    def tagged(self, tag: str) -> "_TaggedProxy":
        current().tagged(tag)  # Refuses a bad tag.
        return _TaggedProxy(tag)

    def job(self, *arguments: Any, **options: Any) -> Callable[[_Function], _Function]:
        current().job(*arguments, **options)  # Refuses `@scheduler.job` with no brackets.

        def decorate(function: _Function) -> _Function:
            register(lambda scheduler: scheduler.job(*arguments, **options)(function))
            return function

        return decorate

    def around(self, hook: _Function) -> _Function:
        register(lambda scheduler: scheduler.around(hook))
        return hook

    def on_report(self, listener: _Function) -> _Function:
        register(lambda scheduler: scheduler.on_report(with_clean_connections(listener)))
        return listener

    def __enter__(self) -> Self:
        current().__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        current().__exit__(*error)

    async def __aenter__(self) -> Self:
        await current().__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await current().__aexit__(*error)


class _TaggedProxy:
    def __init__(self, tag: str) -> None:
        self._tag = tag

    def __getattr__(self, name: str) -> Any:
        if name in ("pause", "resume", "cancel", "remove"):
            return _writer(name, self._tag)
        commit_within_test()
        return getattr(current().tagged(self._tag), name)


def _writer(method: str, tag: str | None) -> _Function:
    def write(*arguments: Any, **options: Any) -> Any:
        commit_within_test()
        return perform(current(), Write(method, tag, arguments, options))

    return write
