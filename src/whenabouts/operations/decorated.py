"""Jobs declared by decorator. They wait for the store's first use, so importing opens nothing."""

import threading

from whenabouts import log
from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.forks import register_after_fork
from whenabouts.messages import Message
from whenabouts.operations.declare import declare_decorated
from whenabouts.options.declaration import Declaration


class Decorated:
    def __init__(self, scheduler: SchedulerContext) -> None:
        self._scheduler = scheduler
        self._names: set[str] = set()
        self._waiting: list[Declaration] = []
        self._in_use = False
        self._lock = threading.RLock()
        register_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()

    def add(self, declaration: Declaration) -> None:
        with self._lock:
            if declaration.name in self._names:
                raise ScheduleError(Message("job.decorated_twice", job=declaration.name))
            self._names.add(declaration.name)
            self._scheduler.runner.register(declaration.name, declaration.functions)
            self._scheduler.on_new_functions()
            self._waiting.append(declaration)
            if self._in_use:
                self.store()

    def store(self) -> None:
        with self._lock:
            self._in_use = True
            waiting, self._waiting = self._waiting, []
            try:
                warnings = declare_decorated(self._scheduler, waiting) if waiting else []
            except BaseException:
                self._waiting = waiting
                raise
        for warning in warnings:
            log.warn(warning)
