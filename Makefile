PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint bench

# Arguments go in ARGS: make serve ARGS="first --tick 0.5"
serve: .venv/.serves
	@exec $(BIN)/emurail serve $(ARGS)

test: .venv/.tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 $(ARGS)

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/.serves .venv-flatland/.ready
	$(BIN)/python benchmarks/tick.py $(ARGS)
	$(BIN)/python benchmarks/start.py
	$(BIN)/python benchmarks/worlds.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "emurail needs Python 3.11 or later. Try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.serves: pyproject.toml | $(BIN)/python
	@echo "Installing emurail into .venv. This takes a minute or so."
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/.tests: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/.serves

# Flatland pins old libraries, so it has an environment of its own.
.venv-flatland/.ready:
	$(PYTHON) -m venv .venv-flatland
	.venv-flatland/bin/pip install -q --disable-pip-version-check flatland-rl==4.3.0
	@touch $@
