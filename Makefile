PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/for-use
	$(BIN)/lmbench run --model lstm --task agreement

test: .venv/for-work
	$(BIN)/pytest

lint: .venv/for-work
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/for-use: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/for-work: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/for-use
