.PHONY: setup test-tools demo gym-demo test test-all quick lint pins

BIN := .venv/bin
JOBS := jobs
# Tests often wait for a server or a time limit.
WORKERS := $(shell echo $$((2 * $$(nproc))))

setup:
	@scripts/setup.sh --no-test-tools

test-tools:
	@scripts/setup.sh

demo: setup
	@scripts/demo.sh

# Some of its tasks are defective on purpose, so status 1 is the right one.
gym-demo: setup
	@$(BIN)/python examples/gym/server.py -- $(BIN)/benchvet gym audit examples/gym -o $(JOBS); test $$? = 1

test: test-tools
	@echo "The tests use a base image built from this distribution's packages."
	@scripts/local-base.sh >/dev/null
	$(BIN)/pytest -n $(WORKERS) --maxprocesses 8 --dist worksteal $(TEST_FLAGS)

test-all: TEST_FLAGS := --all
test-all: test

quick: test-tools
	$(BIN)/pytest --quick -n auto

lint: test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck $$(git ls-files 'src/*.sh' 'scripts/*.sh' .ci/run)

pins: setup
	.venv/uv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --extra ray pyproject.toml -o requirements.txt
