# TORCH=cuda installs torch for a GPU, and is remembered. PYTHON names the interpreter. PORT is the demo's.
TORCH ?= $(if $(wildcard .venv/.installed-cuda),cuda,cpu)
export TORCH := $(TORCH)
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/.installed-$(TORCH)
BROKEN := $(shell test -x $(BIN)/lingdrift && $(BIN)/python -c 'import pip, lingdrift' 2>/dev/null || echo broken)
INPUTS := pyproject.toml constraints.txt $(wildcard app/lingdrift/annotate/native/*.[ch]) $(BROKEN)
WORKERS := 2
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder

.PHONY: install demo test test-slow test-all test-release test-lowest gpu docs lint dev broken

install: $(INSTALLED)
	$(BIN)/lingdrift fetch

demo: install
	$(BIN)/lingdrift demo --port $(PORT)

dev: $(INSTALLED)-for-tests

test: SELECTED := not slow and not release
test-slow: SELECTED := slow and not release
test-all: SELECTED := not release
test-release: SELECTED := release
# The slow tests often wait for a server, which leaves room for a third worker on two cores.
test-slow test-all: WORKERS := 3
test test-slow test-all test-release: dev
	$(BIN)/lingdrift fetch
	$(PYTEST) -m '$(SELECTED)' --durations 10

test-lowest: dev
	sh scripts/test-lowest

gpu: dev
	HF_HUB_OFFLINE=1 $(BIN)/pytest tests/annotate/test_gpu.py
	HF_HUB_OFFLINE=1 $(BIN)/python -m benchmarks.gpu

docs: dev
	$(BIN)/python docs/generate.py
	$(BIN)/mkdocs build

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): $(INPUTS)
	sh scripts/install .venv --editable .
	@rm -f .venv/.installed-* && touch $@

$(INSTALLED)-for-tests: $(INPUTS)
	sh scripts/install .venv --editable '.[test,lint]'
	@rm -f .venv/.installed-* && touch $@ $(INSTALLED)
