PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: demo test lint broker constraints

demo: .venv/installed  ## The whole loop, on an invented parliament
	$(BIN)/streamfilter demo

test: lint  ## Every check and every test
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed-dev  ## Style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

broker: .venv/installed-dev  ## A throw-away Kafka broker on loopback, in the foreground
	exec $(BIN)/python -m tests.broker --port $(PORT)

constraints: .venv/installed-dev  ## Pin the versions that are installed now
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
