"""The functions that this process can run: those registered for a job, and those imported."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from whenabouts.actions.call import Call
from whenabouts.actions.importing import import_function
from whenabouts.actions.needs import CallableRef, read_need, reference_of
from whenabouts.messages import Message

_read_need = lru_cache(maxsize=4096)(read_need)


class _Registered(NamedTuple):
    reference: str
    local: bool
    call: Call


class Functions:
    def __init__(self) -> None:
        self._registered: dict[str, dict[str, _Registered]] = {}
        # Importable functions that were handed to us, which spares importing them.
        self._declared: dict[str, Call] = {}
        self._imported: dict[tuple[str, str | None], Call] = {}
        self.met: set[str] = {""}
        """Needs that are known to be met, and will stay so."""

    def register(self, job: str, functions: Mapping[str, Callable[..., Any]]) -> None:
        roles = {
            role: _Registered(*reference_of(function, decorating=True), Call(function))
            for role, function in functions.items()
        }
        if not roles:
            self.forget(job)
            return
        self._registered[job] = roles
        self._declared.update((r.reference, r.call) for r in roles.values() if not r.local)

    def forget(self, job: str) -> None:
        self._registered.pop(job, None)

    def find(self, job: str, role: str, action: Mapping[str, Any]) -> Call | Message:
        reference = action["call"]
        local = action.get("local")
        roles = self._registered.get(job)
        own = roles.get(role) if roles else None
        # A partial has the reference of the function inside it, yet is not that function.
        if own and own.reference == reference and (local or not own.local):
            return own.call
        if local:
            return Message("action.not_registered", reference=reference, job=job)
        path = action.get("path")
        return self._imported.get((reference, path)) or self._import(reference, path)

    def problem(self, need: str) -> Message | None:
        wanted = _read_need(need)
        lasting = True
        for reference, path, job in wanted:
            if job is not None:
                lasting = False
                if not self._has_registered(job, reference):
                    return Message("action.not_registered", reference=reference, job=job)
            elif isinstance(found := self._import(reference, path), Message):
                return found
        if lasting:
            self.met.add(need)
        return None

    def needs_import(self, need: str) -> bool:
        return not all(map(self._at_hand, _read_need(need)))

    def _at_hand(self, wanted: CallableRef) -> bool:
        reference, path, job = wanted
        return job is not None or self._known(reference, path) is not None

    def _has_registered(self, job: str, reference: str) -> bool:
        roles = self._registered.get(job, {})
        return reference in [own.reference for own in roles.values()]

    def _known(self, reference: str, path: str | None) -> Call | None:
        if path is None and reference in self._declared:
            return self._declared[reference]
        return self._imported.get((reference, path))

    def _import(self, reference: str, path: str | None) -> Call | Message:
        if known := self._known(reference, path):
            return known
        found = import_function(reference, path)
        if isinstance(found, Message):
            return self._declared.get(reference, found)
        return self._imported.setdefault((reference, path), Call(found))
