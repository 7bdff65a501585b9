PYTHON ?= python3
BIN := .venv/bin
# These look at how busy the cores are.
ALONE := tests/test_findings.py tests/test_overcommit.py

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
	$(BIN)/asv setup -E default -E sb2-tf1 -E sbx
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10 $(addprefix --ignore=,$(ALONE))
	$(BIN)/pytest $(ALONE)

regressions: .venv/installed
	$(BIN)/python scripts/confirm_regressions.py $(or $(BASE),HEAD~)

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "loaderkit needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[test]'
	touch $@
