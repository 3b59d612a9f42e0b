PYTHON ?= python3
NEWER_PYTHON ?= python3.13
DJANGO6 := Django==6.1.4
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

PORT ?= 8765
SEEDS ?= 20000

.PHONY: run test test-install test-django6 test-lowest lint simulate mutants bench

run: $(VENV)/.run
	$(BIN)/whenabouts run -f examples/whenabouts.toml --show-output --web $(PORT)

test: lint
	$(BIN)/pytest -q -rs -n auto --dist worksteal
	@test -n "$$CI" || echo "For the tests on Django 6, run: make test-django6 NEWER_PYTHON=python3.12"

test-install: $(VENV)/.dev
	$(BIN)/pytest -q -m install tests/system/install

# Every test file with "django" in its path, again. NEWER_PYTHON is Python 3.12 or later.
test-django6: .venv-django6/.ready
	.venv-django6/bin/pytest -q -rs $(or $(TESTS),-n auto --dist worksteal \
		$(shell find tests -path '*django*' -name 'test_*.py'))

# Django 6 has the task interface built in, so the tests must pass without django-tasks.
.venv-django6/.ready: pyproject.toml constraints.txt Makefile
	$(NEWER_PYTHON) -m venv .venv-django6
	grep -vi '^django==' constraints.txt > .venv-django6/constraints.txt
	.venv-django6/bin/python -m pip install --quiet --disable-pip-version-check \
		-c .venv-django6/constraints.txt $(DJANGO6) -e '.[test]'
	.venv-django6/bin/python -m pip uninstall --quiet --yes django-tasks
	touch $@

# TESTS="tests/web -x" replaces the arguments for pytest.
test-lowest: .venv-lowest/.ready
	.venv-lowest/bin/pytest -q -rs $(or $(TESTS),-n auto --dist worksteal)

# Each "name>=version" in pyproject.toml becomes "name==version". The test tools keep their pins.
.venv-lowest/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-lowest
	grep -oE '"[][A-Za-z0-9_-]+>=[0-9a-z.]+' pyproject.toml \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv-lowest/bounds.txt
	grep -E '^(cronsim|gunicorn|httpx|hypothesis|jsonschema|playwright|pytest)' constraints.txt \
		>> .venv-lowest/bounds.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-c .venv-lowest/bounds.txt -e '.[test]'
	touch $@

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

simulate: $(VENV)/.dev
	$(BIN)/python -m tests.system.simulation --seeds $(SEEDS)

# Verdicts are kept in mutants/, so a second run tries only what has changed.
mutants: .venv-mutants/.ready
	.venv-mutants/bin/python -m tests.rules.mutation

.venv-mutants/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-mutants
	.venv-mutants/bin/python -m pip install --quiet -c constraints.txt \
		mutmut cronsim hypothesis -e .
	touch $@

# The peers get an environment of their own. CASES="burst cron" runs only those.
bench: .venv-bench/.ready
	.venv-bench/bin/python -m compileall -q src
	.venv-bench/bin/python -m benchmarks $(CASES)

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet -c constraints.txt \
		-r benchmarks/requirements.txt -e '.[postgres]'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[web]'
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@
