"""Trying one mutant. Starting pytest afresh would cost ten times as much as the tests do."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol
from mutmut.configuration import config
from mutmut.runners.harness import PytestRunner

# Processor time, so that a busy machine cannot make a survivor look like an endless loop.
SECONDS_A_TEST = 1.5
KILLERS = Path("killers")


class CollectOnce(PytestRunner):
    def run_clean_tests(self, *, tests):
        """mutmut forks after this step, so each child inherits the items.

        They run here as they will there: one that always failed would kill every mutant.
        """
        with contextlib.chdir("mutants"):
            KILLERS.mkdir(exist_ok=True)
            self.items = {item.nodeid: item for item in collect()}
            failed = [test for test in self.items if self.fails(test)]
        print(*failed, sep="\n")
        return len(failed)

    def fails(self, test):
        return any(report.failed for report in runtestprotocol(self.items[test], log=False))

    def run_tests(self, *, mutant_name, tests):
        if mutant_name is None:
            return super().run_tests(mutant_name=None, tests=tests)
        os.chdir("mutants")
        signal.signal(signal.SIGPROF, lambda *_: os.kill(os.getpid(), signal.SIGXCPU))
        # What killed the function's other mutants is the likeliest to kill this one.
        memory = KILLERS / mutant_name.partition("__mutmut_")[0]
        killers = memory.read_text().splitlines() if memory.exists() else []
        for test in dict.fromkeys([test for test in reversed(killers) if test in tests] + tests):
            signal.setitimer(signal.ITIMER_PROF, SECONDS_A_TEST)
            if self.fails(test):
                with memory.open("a") as file:
                    print(test, file=file)
                return pytest.ExitCode.TESTS_FAILED
        return pytest.ExitCode.OK


def collect():
    """The items of a pytest session that is left open."""
    arguments = config().pytest_add_cli_args + config().pytest_add_cli_args_test_selection
    settings = _prepareconfig(["--rootdir=.", *arguments])
    session = pytest.Session.from_config(settings)
    settings._do_configure()
    settings.hook.pytest_sessionstart(session=session)
    return session.perform_collect()
