"""The pytest plugin of `make mutants`."""

import sys
from functools import cache

import pytest


@cache
def caches():
    modules = [module for name, module in sys.modules.items() if name.startswith("whenabouts.")]
    return {v for module in modules for v in vars(module).values() if type(v) is type(caches)}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Shrinking a failure takes seconds, so property tests count as slow."""
    caches.cache_clear()
    for item in items:
        if hasattr(item.function, "hypothesis"):
            item.add_marker("slow")


def pytest_runtest_setup():
    """An answer that the original code left in a cache would hide the mutant."""
    for cached in caches():
        cached.cache_clear()
