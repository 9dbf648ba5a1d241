PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install

.PHONY: run test lint docs samples animation study bench

run: .venv/run.stamp
	$(BIN)/rarscope

test: .venv/dev.stamp
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: .venv/dev.stamp build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

docs: .venv/dev.stamp
	$(BIN)/python docs/reference/generate.py

# mypy and import-linter cannot follow package-dir, so they find the packages through these links.
build/typing:
	mkdir -p $@/rarscope
	ln -sfn ../../../core ../../../dashboard ../../../sample_data $@/rarscope/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet -e ".[paper]"
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet -e ".[dev]"
	touch $@ .venv/run.stamp

samples: .venv/dev.stamp
	$(BIN)/rarscope simulate -o sample_data/simulated_card.csv.gz --seed 1 --text-signal
	$(BIN)/rarscope simulate -o sample_data/simulated_no_effect.csv.gz --seed 2 --world no-effect --rows 10000 --remeasure none
	$(BIN)/rarscope simulate -o sample_data/simulated_small.csv --seed 3 --rows 120 --k 8 --remeasure winners
	$(BIN)/rarscope simulate -o sample_data/simulated_conditions.csv.gz --seed 4 --rows 2000 --k 8 --conditions 5
	$(BIN)/python -m benchmarks.annotate_sample

animation: .venv/dev.stamp
	$(BIN)/python -m benchmarks.animation

study: .venv/dev.stamp
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.study

bench: .venv/dev.stamp .venv-peers/stamp
	$(BIN)/python -m benchmarks.speed $(ONLY)

# Peers are baselines, never dependencies.
.venv-peers/stamp:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet econml
	touch $@

include benchmarks/annotate.mk
