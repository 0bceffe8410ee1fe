PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: setup run test lint docs viz bench ready test-latest test-oldest

setup: .venv/.dev

run: .venv/.demo
	$(BIN)/kedro run --pipeline=ppr_vsm

test: .venv/.dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# Today's libraries, which users get, on the newest Python here. PyTorch's tests are skipped.
LATEST_PYTHON ?= $(firstword $(foreach v,15 14 13 12,$(shell command -v python3.$(v))) $(PYTHON))
test-latest:
	$(LATEST_PYTHON) -m venv --clear .venv-latest
	.venv-latest/bin/pip install --quiet --editable ".[test]"
	.venv-latest/bin/pytest --numprocesses=2 --dist=loadfile

# The lowest version that pyproject.toml allows of each library, but for PyTorch and kedro-viz.
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet uv
	.venv-oldest/bin/uv pip compile --quiet --python .venv-oldest pyproject.toml \
		--resolution lowest-direct --no-deps \
		$(addprefix --extra=,demo serve sphere cluster) --output-file .venv-oldest/oldest.txt
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest \
		--constraint .venv-oldest/oldest.txt --editable ".[test]"
	.venv-oldest/bin/pytest --numprocesses=2 --dist=loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.demo
	$(BIN)/python -m tools.parameter_docs
	$(BIN)/python -m tools.api_reference
	$(BIN)/python -m tools.english_names

viz: .venv/.viz
	$(BIN)/kedro viz run

bench: .venv/.dev .venv/.bench
	$(BIN)/python -m benchmarks $(ROWS)

ready: .venv/.dev
	$(BIN)/python -m tools.ready_models $(SPOKEN_LID_REFERENCE)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/.%
.venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@
