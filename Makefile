PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test regressions

# The page is published even if a case failed; the exit status still shows the failure.
bench: .venv/installed
	$(BIN)/asv run --bench Headline --record-samples --show-stderr; status=$$?; \
	$(BIN)/asv publish && exit $$status

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/loaderkit check
	scripts/provide_chromium.sh
	$(BIN)/python -m compileall -q loaderkit  # workers never write bytecode, and there are many
	$(BIN)/pytest

regressions: .venv/installed
	$(BIN)/python scripts/confirm_regressions.py $(or $(BASE),HEAD~)

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "loaderkit needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[test]'
	touch $@
