PYTHON ?= python3
EVENNIA_PYTHON ?= python3
BIN := .venv/bin
PEER := .venv-flatland/bin
SLOW_FOLDERS := e2e learn server sweeps web

.PHONY: serve test test-fast docs test-flatland test-install lint bench

# Arguments go in ARGS: make serve ARGS="first --tick 0.5"
serve: .venv/.serves
	@exec $(BIN)/emurail serve $(ARGS)

# Where Python is told to keep no bytecode, each process that a test starts would compile the source again.
test: .venv/.tests
	@$(BIN)/python -m compileall -q emurail controllers
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# All but the tests that start a server, a browser or a training, and those that are marked as slow.
test-fast:
	@$(MAKE) --no-print-directory test ARGS='-m "not slow" $(SLOW_FOLDERS:%=--ignore tests/%) $(ARGS)'

# The manual and the API reference as a site in build/docs. A broken link or an unknown name fails the build.
docs: .venv/.tests
	$(BIN)/mkdocs build --strict

# The tests that need flatland-rl itself, and with them the environments under NumPy 1.26.
test-flatland: .venv-flatland/.ready
	$(PEER)/pytest -q tests/flatland_interface/test_beside_flatland.py tests/envs/test_batches.py $(ARGS)

# Builds the wheel, and tries it in a clean environment: make test-install ARGS="--source git --numpy 1.26"
test-install: .venv/.tests
	$(BIN)/python tests/support/check_install.py $(ARGS)

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/mypy --strict --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

bench: .venv/.tests .venv-flatland/.ready .venv-evennia/.ready .venv-xcsf/.ready .venv-grids/.ready
	$(PEER)/python benchmarks/speed.py
	$(PEER)/python benchmarks/generators.py
	$(PEER)/python benchmarks/planning.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/endurance.py
	$(BIN)/python benchmarks/tick.py
	$(BIN)/python benchmarks/start.py
	$(BIN)/python benchmarks/timetables.py
	$(BIN)/python benchmarks/connections.py
	$(BIN)/python benchmarks/passengers.py
	$(BIN)/python benchmarks/worlds.py
	$(BIN)/python benchmarks/agreement.py
	for part in learning speed serving; do $(BIN)/python benchmarks/xcs.py $$part || exit; done
	$(BIN)/python benchmarks/rescue.py
	$(BIN)/python benchmarks/learning.py rescue
	$(BIN)/python benchmarks/learning.py rail
	$(BIN)/python benchmarks/load.py
	$(BIN)/python benchmarks/pages.py
	$(BIN)/python benchmarks/crashes.py
	$(BIN)/python benchmarks/term.py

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
.venv-flatland/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-flatland
	$(PEER)/pip install -q --disable-pip-version-check flatland-rl==4.3.0 pytest hypothesis -e .
	@touch $@

# The peer of the server's benchmark. It needs a newer Python than emurail does.
.venv-evennia/.ready:
	@$(EVENNIA_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12) and "Evennia needs Python 3.12 or later. Try make EVENNIA_PYTHON=python3.12")'
	$(EVENNIA_PYTHON) -m venv .venv-evennia
	.venv-evennia/bin/pip install -q --disable-pip-version-check evennia==6.1.0
	@touch $@

# The peers of compiled worlds. Griddly has no wheel for some platforms, and the benchmark then leaves it out.
.venv-grids/.ready:
	$(PYTHON) -m venv .venv-grids
	.venv-grids/bin/pip install -q --disable-pip-version-check minigrid==3.3.0
	-.venv-grids/bin/pip install -q --disable-pip-version-check griddly==1.6.7
	@touch $@

# The peer of xcs. It is GPL, and so is kept apart, as a yardstick only.
.venv-xcsf/.ready:
	$(PYTHON) -m venv .venv-xcsf
	.venv-xcsf/bin/pip install -q --disable-pip-version-check xcsf numpy
	@touch $@
