# Each target sets up what it needs, in .venv. Choose an interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin

.PHONY: demo install test lint bench-extra wheel-check

demo: install
	$(BIN)/drci demo

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# torch and torchrl. Without them, the tests that run real benchmarks skip.
bench-extra: .venv/.installed-bench

wheel-check: install
	$(BIN)/python .ci/check_wheel.py

$(BIN)/pip:
	$(if $(PYTHON),,$(error drci needs Python 3.11 or later; install it, or name it with PYTHON=))
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@ .venv/.installed
