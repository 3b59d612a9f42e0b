PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

PORT ?= 8765
SEEDS ?= 20000

.PHONY: run test test-install lint simulate mutants bench

run: $(VENV)/.run
	$(BIN)/whenabouts run -f examples/whenabouts.toml --web $(PORT)

test: lint
	$(BIN)/pytest -q -rs -n auto --dist worksteal

test-install: $(VENV)/.dev
	$(BIN)/pytest -q -m install tests/system/install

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
