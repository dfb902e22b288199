# `make demo` and `make test` set up .venv by themselves. They need Python 3.11 or later, git and make.

VENV := .venv
BIN := $(VENV)/bin
RUNNABLE := $(VENV)/.runnable
READY := $(VENV)/.ready
PYTHON ?= $(shell for name in python3 python python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)

# Bytecode is cached as modules are first used, which costs less than compiling them all at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install-check install lock clean

demo: $(RUNNABLE)
	@$(BIN)/m2m demo

test: $(READY)
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo again, as users install it: an editable install hides missing files and dependencies.
install-check: $(READY)
	.ci/install-check.sh

install: $(READY)

lock: $(READY)
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements.lock

clean:
	rm -rf $(VENV) .tools dist .*_cache .hypothesis

# pip installs, because it alone follows every mirror setting that a machine may have.
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check --no-compile

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "m2m needs Python 3.11 or later. Name one: make PYTHON=/path/to/python"; exit 1; }
	@$(PYTHON) -m venv $(VENV)

# The demo does without the tools for development, which are half of the download.
$(RUNNABLE): requirements.lock pyproject.toml | $(BIN)/pip
	@echo "Installing m2m in $(VENV)"
	@$(INSTALL) --constraint requirements.lock -e .
	@touch $@

$(READY): requirements.lock pyproject.toml | $(BIN)/pip
	@echo "Installing m2m and its tools for development in $(VENV)"
	@$(INSTALL) --no-deps -r requirements.lock -e .
	@touch $@ $(RUNNABLE)
