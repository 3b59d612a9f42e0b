"""Which jobs' functions this process can load."""

import threading
from collections import deque
from collections.abc import Callable

from whenabouts import log
from whenabouts.actions.call.references import is_closure, parse_callables
from whenabouts.actions.runner import Runner
from whenabouts.messages import Message

_MAX_CLOSURES_LISTED = 200


class CallableLoader:
    """Imports run on threads of their own: one may be slow, or may itself use the store.

    Without `on_loaded`, as on a fake clock, they run in `run_imports` instead.
    """

    def __init__(self, runner: Runner, on_loaded: Callable[[], None] | None) -> None:
        self._runner = runner
        self._on_loaded = on_loaded
        self._to_load: list[str] = []
        self._loaded: deque[tuple[str, Message | None]] = deque()
        self._closures_warned_of: set[str] = set()
        self.loading: set[str] = set()
        self.unable: dict[str, Message] = {}
        self.able_since: dict[str, int] = {}
        self.version = 0
        """Rises with each change to `unable` or `able_since`."""

    def closure_jobs(self) -> list[str]:
        return self._runner.functions.closure_jobs()

    def has_other_closure(self, need: str) -> bool:
        """Whether the job has a function here that is not the one that it now requires."""
        return is_closure(need) and any(
            self._runner.functions.knows(each.job) for each in parse_callables(need) or ()
        )

    def is_met(self, need: str) -> bool:
        """Answers at once. If only an import can tell, the answer is no until it has."""
        if need in self.unable or need in self.loading:
            return False
        if self._runner.functions.needs_import(need):
            self._load(need)
            return False
        if problem := self._runner.functions.check(need):
            self._mark_unable(need, problem)
        return problem is None

    def try_again(self) -> None:
        for need in self.unable.keys() - self.loading:
            if self._runner.functions.needs_import(need):
                self._load(need)
            elif self._runner.functions.check(need) is None:
                self._loaded.append((need, None))

    def run_imports(self, now: int) -> bool:
        """Start the imports that were asked for, and collect those that ended. True if any did."""
        while self._to_load:
            need = self._to_load.pop()
            if self._on_loaded is None:
                self._import(need)
            else:
                name = "whenabouts-import"
                threading.Thread(target=self._import, args=[need], name=name, daemon=True).start()
        news = bool(self._loaded)
        while self._loaded:
            need, problem = self._loaded.popleft()
            self.loading.discard(need)
            if problem:
                self._mark_unable(need, problem)
            elif self.unable.pop(need, None):
                self.able_since[need] = now
                self.version += 1
        return news

    def _load(self, need: str) -> None:
        self.loading.add(need)
        self._to_load.append(need)

    def _import(self, need: str) -> None:
        self._loaded.append((need, self._runner.functions.check(need)))
        if self._on_loaded:
            self._on_loaded()

    def _mark_unable(self, need: str, problem: Message) -> None:
        if self.unable.get(need) == problem:
            return
        if is_closure(need):
            # An earlier process may have left thousands, one for each job.
            reference = str(problem.fields.get("reference"))
            if reference not in self._closures_warned_of:
                self._closures_warned_of.add(reference)
                log.warn(Message("log.cannot_load", problem=problem))
            if len(self.unable) >= _MAX_CLOSURES_LISTED and not self.has_other_closure(need):
                return
        else:
            log.warn(Message("log.cannot_load", problem=problem))
        self.unable[need] = problem
        self.version += 1
