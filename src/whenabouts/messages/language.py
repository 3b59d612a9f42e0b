"""Which language the reader wants."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LANGUAGES = ("en", "ru")
_VARIABLES = ("WHENABOUTS_LANG", "LC_ALL", "LC_MESSAGES", "LANG")
_chosen: ContextVar[str | None] = ContextVar("whenabouts_language", default=None)


def pick_language(tag: str) -> str:
    """The catalogue for a tag such as `ru_RU.UTF-8`; English when there is none."""
    code = tag.strip()[:2].lower()
    return code if code in LANGUAGES else "en"


def current_language() -> str:
    return _chosen.get() or pick_language(next(filter(None, map(os.getenv, _VARIABLES)), ""))


@contextmanager
def speaking(language: str | None) -> Iterator[None]:
    """Render records in this language for the length of one command or request."""
    token = _chosen.set(language and pick_language(language))
    try:
        yield
    finally:
        _chosen.reset(token)
