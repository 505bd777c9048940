PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint gpu

run: .venv/for-use
	$(BIN)/lmbench run --model lstm --task agreement

test: .venv/for-work
	$(BIN)/pytest

lint: .venv/for-work
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gpu: .venv/for-work
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('there is no GPU')"
	$(BIN)/pytest tests/test_gpu.py
	$(BIN)/python -m benchmarks training

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/for-use: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/for-work: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/for-use
