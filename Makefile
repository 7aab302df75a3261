# TORCH=cuda installs torch for a GPU, and is remembered. PORT is the demo's.
TORCH ?= $(if $(wildcard .venv/.installed-cuda),cuda,cpu)
export TORCH := $(TORCH)
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/.installed-$(TORCH)
INPUTS := pyproject.toml constraints.txt $(wildcard app/lingdrift/annotate/native/*.[ch])

.PHONY: install demo test lint

install: $(INSTALLED)
	$(BIN)/lingdrift fetch

demo: install
	$(BIN)/lingdrift demo --port $(PORT)

test: $(INSTALLED)-for-tests
	$(BIN)/lingdrift fetch
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)-for-tests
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
