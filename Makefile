PYTHON ?= python3
BIN := .venv/bin
SYNC := $(BIN)/uv sync --locked --inexact --quiet
NPM := $(BIN)/python services/gateway/console/node.py
LINTER := services/gateway/console/node_modules/.bin/biome

# Container images often set this, and each process would then compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-browser test-chaos test-deploy test-docs test-fuzz test-live test-webui test-conformance lint bench

# With none of these there is no model to call, so one is served locally.
MODEL_SETTINGS := AI_PROVIDER AI_MODEL AI_API AI_API_KEY AI_BASE_URL AI_EMBEDDING_MODEL
run: $(BIN)/uv
	$(SYNC) --no-dev
	@exec $(BIN)/deputy up --sample-data $(if $(filter $(MODEL_SETTINGS),$(.VARIABLES)),,--local-model) $(ARGS)

test: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -n 3 --dist loadgroup $(ARGS)

test-browser: $(LINTER)
	$(SYNC)
	$(BIN)/pytest -m browser tests/browser $(ARGS)

test-deploy: $(BIN)/uv
	$(SYNC) --all-extras
	$(BIN)/pytest -m deploy tests/deploy $(ARGS)

test-docs: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m docs tests/docs $(ARGS)

test-chaos: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m chaos -s tests/chaos $(ARGS)

test-fuzz: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m fuzz tests/fuzz $(ARGS)

test-live: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m live -s tests/live $(ARGS)

test-webui: $(BIN)/uv
	$(SYNC)
	$(BIN)/pytest -m webui tests/webui $(ARGS)

test-conformance: $(BIN)/uv
	$(if $(WILMER),,$(error Name a checkout of WilmerAI with WILMER=/path))
	$(SYNC)
	WILMER="$(WILMER)" $(BIN)/pytest -m conformance tests/conformance $(ARGS)

lint: $(LINTER)
	$(SYNC)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run --silent types
	$(NPM) run --silent lint

bench: $(BIN)/uv
	$(SYNC) --group bench
	$(BIN)/python -m tests.benchmarks.run $(ARGS)

# The wheel's build step installs only what building needs.
$(LINTER): services/gateway/console/package-lock.json | $(BIN)/uv
	$(SYNC)
	$(NPM) ci --silent
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Deputy needs Python 3.11 or later; name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
