"""The `call` action: a plain or async function."""

from collections.abc import Callable, Mapping
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from whenabouts.actions.context import SUCCEEDED, ActionResult, Attempt, Run
from whenabouts.actions.needs import reference_of
from whenabouts.messages import Message

_CONTAINERS = (dict, list)


class Call:
    """A function, and what has been learnt about calling it."""

    __slots__ = ("_run", "function")

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._run: tuple[int, tuple[str, ...]] | None = None

    def start(self, kwargs: dict[str, Any] | None, attempt: Attempt) -> Any:
        """Returns what the function returns, and raises what it raises."""
        if self._run is None:
            from whenabouts.actions.parameters import run_parameters

            self._run = run_parameters(self.function)
        positional, names = self._run
        if not (kwargs or names or positional):
            return self.function()
        # The stored arguments serve every attempt, so the function must not be able to change them.
        keywords = _fresh(kwargs) if kwargs else {}
        for name in names:
            keywords[name] = Run(attempt)
        if positional:
            return self.function(*[Run(attempt)] * positional, **keywords)
        return self.function(**keywords)

    def judge(self, returned: object) -> ActionResult:
        """The result of a function that returned something not to be awaited."""
        if isinstance(returned, GeneratorType | AsyncGeneratorType):
            reference = reference_of(self.function)[0]
            return ActionResult("failed", Message("action.generator", reference=reference))
        return SUCCEEDED


def _fresh(value: Any) -> Any:
    copy = value.copy()
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, _CONTAINERS):
            copy[key] = _fresh(item)
    return copy


def signature_problem(
    function: Callable[..., Any], kwargs: Mapping[str, Any] | None
) -> Message | None:
    """Why every run of this function with these arguments would fail, if that can be told now."""
    from whenabouts.actions.parameters import misfit

    return misfit(function, tuple(kwargs or ()))
