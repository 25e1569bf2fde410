PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo venv test test-all lint

demo: venv
	$(BIN)/keras-s2s demo --output demo

venv: $(INSTALLED)

$(INSTALLED): requirements.txt setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev]'
	touch $@

test: venv
	$(PYTEST) -m 'not deployment'

# Also needs Node.js, Chromium and ChromeDriver, and for the C++ client g++ and micromamba.
test-all: test
	sh tests/deployment/prepare.sh
	$(PYTEST) -m deployment

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
