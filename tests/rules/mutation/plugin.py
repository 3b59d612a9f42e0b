"""The pytest plugin of `make mutants`: it keeps caches from hiding mutants, and kills them sooner.

mutmut forks once a mutant, and hands pytest every test that reaches the mutated function.
"""

import os
import signal
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from mutmut.mutation.trampoline import get_mutant_under_test

# Processor time, so that a busy machine cannot make a survivor look like an endless loop.
SECONDS_A_TEST = 1.5
KILLERS = Path("killers")
WANTED = pytest.StashKey[list]()


def mutated_function():
    function, found, _ = get_mutant_under_test().partition("__mutmut_")
    return function if found else None


@cache
def caches():
    modules = [module for name, module in sys.modules.items() if name.startswith("whenabouts.")]
    return {v for module in modules for v in vars(module).values() if type(v) is type(caches)}


def pytest_runtest_setup():
    if not mutated_function():
        caches.cache_clear()  # A test may have imported more modules.
    for cached in caches():
        cached.cache_clear()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Shrinking a failure takes seconds, so property tests count as slow."""
    for item in items:
        if hasattr(item.function, "hypothesis"):
            item.add_marker("slow")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    """Take the tests off the command line, where pytest would collect them all before any ran."""
    if mutated_function():
        early_config.stash[WANTED] = [arg for arg in args if "::" in arg]
        args[:] = [arg for arg in args if "::" not in arg]
        early_config.known_args_namespace.file_or_dir = []


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    return True if mutated_function() else None


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    if not (function := mutated_function()):
        return None
    KILLERS.mkdir(exist_ok=True)
    memory = KILLERS / function
    killers = memory.read_text().splitlines() if memory.exists() else []
    signal.signal(signal.SIGPROF, lambda *_: os.kill(os.getpid(), signal.SIGXCPU))
    items = {}
    for test in likeliest_first(session.config.stash[WANTED], killers):
        if test not in items:
            items |= {item.nodeid: item for item in session.perform_collect([file_of(test)])}
        signal.setitimer(signal.ITIMER_PROF, SECONDS_A_TEST)
        session.ihook.pytest_runtest_protocol(item=items[test], nextitem=None)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if session.testsfailed:
            with memory.open("a") as file:
                print(test, file=file)
            break
    return True


def file_of(test):
    return test.partition("::")[0]


def likeliest_first(quickest_first, killers):
    """What killed the function's other mutants; then by file, as collecting one takes a while."""
    by_file = defaultdict(list)
    for test in quickest_first:
        by_file[file_of(test)].append(test)
    known = [test for test in reversed(killers) if test in by_file.get(file_of(test), ())]
    return dict.fromkeys(known + [test for tests in by_file.values() for test in tests])
