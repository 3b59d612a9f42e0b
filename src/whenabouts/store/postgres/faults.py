"""From psycopg's errors to a cause and a fix."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from whenabouts.errors import StoreError
from whenabouts.messages import Message

_BY_STATE = {
    "25006": "store.read_only",
    "25P03": "store.stalled",
    "3F000": "store.no_schema",
    "40P01": "store.locked",
    "42501": "store.not_allowed",
    "42703": "store.damaged",
    "42P01": "store.damaged",
    "42P07": "store.name_taken",
    "53100": "store.full",
    "55P03": "store.locked",
    "XX001": "store.damaged",
    "XX002": "store.damaged",
}
_WITH_PROBLEM = ("store.not_allowed", "store.name_taken", "store.disconnected", "store.refused")


@contextmanager
def faults_explained(store: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # The full error may quote a row, and a row holds a seed.
        raise StoreError(_fault_message(error, store)) from None


def problem_of(error: Exception) -> str:
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return " ".join((primary or str(error)).partition("\n")[0].split())


def _fault_message(error: psycopg.Error, store: str) -> Message:
    state = error.sqlstate or ""
    is_cut_off = isinstance(error, psycopg.OperationalError) and (
        not state or state.startswith(("08", "57P"))
    )
    key = _BY_STATE.get(state, "store.disconnected" if is_cut_off else "store.refused")
    if key in _WITH_PROBLEM:
        return Message(key, store=store, problem=problem_of(error))
    return Message(key, store=store)
