PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: run test test-package lint install generated validate benchmark

run: $(READY)  ## the demo studies, into results/
	$(BIN)/foredune run .

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-package: $(READY)  ## every demo, from a wheel in a clean environment
	$(BIN)/pytest -m package

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tests/lint_workflow.py

install: $(READY)

$(READY): envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q src
	touch $@

generated: $(READY)  ## config/schema.json and docs/settings.md, from the settings models
	$(BIN)/python -m foredune.config.reference

validate: $(READY)  ## needs FOREDUNE_DATA
	$(BIN)/python validation/xbeach/reference_storms.py
	$(BIN)/python validation/deltaflume/compare.py
	$(BIN)/python validation/dune-toes/score.py
	$(BIN)/foredune run validation/new-jersey
	$(BIN)/python validation/new-jersey/active.py
	$(BIN)/python validation/new-jersey/series.py
	$(BIN)/foredune run validation/deltaflume
	$(BIN)/foredune run validation/delft3d-hump
	$(BIN)/python validation/delft3d-hump/score.py
	$(BIN)/foredune run validation/sand-engine
	$(BIN)/python validation/sand-engine/compare.py
	$(BIN)/python validation/sand-engine/spread.py
	$(BIN)/python validation/sand-engine/spread.py --refine
	$(BIN)/foredune run validation/curl-curl
	$(BIN)/python validation/curl-curl/score.py
	$(BIN)/foredune run validation/chukchi
	$(BIN)/python validation/chukchi/score.py
	$(BIN)/python validation/hatteras/prepare.py
	$(BIN)/foredune run validation/hatteras
	$(BIN)/foredune run validation/shore-scenes
	$(BIN)/python validation/shore-scenes/score.py
	$(BIN)/foredune run validation/duck-states
	$(BIN)/foredune run validation/narrabeen-states

BENCHMARKS ?= workflow beach_state road readers solver area shoreline calibrate ensemble

benchmark: $(READY)  ## needs 20 GB of temporary disk; goes on past a missed target
	missed=; for name in $(BENCHMARKS); do \
		$(BIN)/python benchmarks/$$name.py || missed="$$missed $$name"; \
	done; test -z "$$missed" || { echo "Missed a target:$$missed"; exit 1; }
