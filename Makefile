# Each target sets up what it needs in .venv. Bytewax has wheels for Python 3.11 and 3.12 only.
PYTHON ?= $(shell for python in python3 python3.12 python3.11; do \
	$$python --version 2>/dev/null | grep -qE ' 3\.1[12]\.' && echo $$python && break; done)
WORKERS ?= 4
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# The test workers already fill the cores. They start hundreds of commands, which need not each compile.
PYTEST := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest

.PHONY: help install demo test lint soak fuzz bench dashboards docs constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

install: .venv/.runtime ## Install the corrwatch command in .venv/bin

demo: .venv/.runtime ## Watch three simulated markets on http://127.0.0.1:9464
	$(BIN)/corrwatch demo

test: .venv/.dev ## Run the tests; those that need a missing server are skipped
	$(PYTEST) --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder $(OPTIONS)

lint: .venv/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/.dev ## Run the long tests
	$(PYTEST) -m slow $(OPTIONS)

fuzz: .venv/.dev ## Feed the decoders generated input for five minutes
	$(INSTALL) --editable '.[fuzz]'
	$(BIN)/python -m tests.fuzz.decoders -max_total_time=300 $(OPTIONS)

bench: .venv/.dev ## Time corrwatch beside its baselines
	$(BIN)/python -m benchmarks $(OPTIONS)

dashboards: .venv/.dev ## Write the dashboards and alert rules from grafana/*.py
	$(BIN)/python -m grafana $(OPTIONS)

docs: .venv/.dev ## Write the pages on settings, metrics and alerts from the code
	$(BIN)/python docs/generate.py

constraints: .venv/.dev ## Pin newly added dependencies; OPTIONS=--upgrade moves every pin
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(OPTIONS)

$(BIN)/python:
	$(or $(PYTHON),$(error corrwatch needs Python 3.11 or 3.12: name one with PYTHON=)) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[crypto]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.runtime
