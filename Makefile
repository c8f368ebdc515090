PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/.installed
	@echo 'fatal: detected dubious ownership in repository at /srv/app' | tee /dev/stderr \
		| $(BIN)/lessons search --repo . -n 1

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/make_commands.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@
