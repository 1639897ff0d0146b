PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: serve test lint suite wheel gpu

serve: .venv/base
	$(BIN)/ratecast serve

test: lint suite

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

# The tests' networks are too small to gain from a second thread, which only spins.
suite: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest

wheel: .venv/dev
	$(BIN)/pytest -m wheel tests/handover

# The CPU and GPU builds of ONNX Runtime overwrite each other's files, so only one may stay.
gpu: .venv/base
	$(INSTALL) -e '.[gpu,compare]'
	$(BIN)/python -m pip uninstall --yes onnxruntime
	$(INSTALL) --force-reinstall --no-deps onnxruntime-gpu
	$(BIN)/python export/gpu_check.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e '.[dev]'
	touch $@ .venv/base
