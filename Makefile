.PHONY: setup demo test lint pins

BIN := .venv/bin

setup:
	@scripts/setup.sh

demo: setup
	@scripts/demo.sh

test: setup
	@echo "The tests use a base image built from this distribution's packages."
	@scripts/local-base.sh >/dev/null
	$(BIN)/pytest -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck $$(git ls-files 'src/*.sh' 'scripts/*.sh' .ci/run)

pins: setup
	.venv/uv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml -o requirements.txt
