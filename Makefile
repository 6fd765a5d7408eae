PYTHON ?= python3
BIN := .venv/bin
SYNC := $(BIN)/uv sync --locked --inexact --quiet

.PHONY: run test test-live test-conformance lint bench

# With no AI_* setting there is no model to call, so one is served locally.
run: $(BIN)/uv
	$(SYNC) --no-dev
	@exec $(BIN)/deputy up --sample-data $(if $(filter AI_%,$(.VARIABLES)),,--local-model) $(ARGS)

test: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -n 3 --dist loadgroup $(ARGS)

test-live: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m live -s tests/live $(ARGS)

test-conformance: $(BIN)/uv
	$(if $(WILMER),,$(error Name a checkout of WilmerAI with WILMER=/path))
	$(SYNC)
	WILMER="$(WILMER)" $(BIN)/pytest -m conformance tests/conformance $(ARGS)

lint: $(BIN)/uv
	$(SYNC)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/uv
	$(SYNC) --group bench
	$(BIN)/python -m tests.benchmarks.run $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Deputy needs Python 3.11 or later; name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
