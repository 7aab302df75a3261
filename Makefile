# TORCH=cuda installs torch for a GPU; PORT is the demo's.
PORT ?= 8000
BIN := .venv/bin
INPUTS := pyproject.toml constraints.txt app/lingdrift/annotate/kernels.c

.PHONY: install demo test lint

install: .venv/.installed
	$(BIN)/lingdrift fetch

demo: install
	$(BIN)/lingdrift demo --port $(PORT)

test: .venv/.installed-for-tests
	$(BIN)/lingdrift fetch
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: $(INPUTS)
	sh scripts/install .venv --editable .
	touch $@

.venv/.installed-for-tests: $(INPUTS)
	sh scripts/install .venv --editable '.[test,lint]'
	touch $@ .venv/.installed
