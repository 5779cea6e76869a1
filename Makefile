PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
NAMESPACE := .cache/namespace
FOLDERS := cli doctor teams supervisor hooks
# Tests often wait for a process, so one more worker than there are cores keeps them all busy.
SPREAD := -n $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1) --dist worksteal

# Relay starts many short Python processes; without bytecode each one compiles its source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-harnesses test-cluster lint soak bench docs

demo: $(READY)
	$(BIN)/relay demo

test: $(READY)
	$(BIN)/pytest -q $(SPREAD)

test-harnesses: $(READY)
	tests/harnesses/run $(BIN)/pytest -q $(SPREAD) tests/harnesses

test-cluster: $(READY)
	tests/cluster/run $(BIN)/pytest -q -n 2 tests/cluster

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(NAMESPACE) && $(CURDIR)/$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml -p relay
	PYTHONPATH=$(NAMESPACE) $(BIN)/lint-imports

soak: $(READY)
	$(BIN)/python -m tests.soak
	$(BIN)/python -m tests.soak --slots 4
	$(BIN)/python -m tests.soak --slots 16

bench: $(READY)
	tests/cluster/run $(BIN)/python -m tests.bench

docs: $(READY)
	$(BIN)/python -m tests.reference

$(READY): pyproject.toml requirements-dev.txt | $(NAMESPACE)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements-dev.txt
	$(BIN)/pip install -q --no-deps --no-build-isolation -e .
	touch $@

# Editors, mypy and import-linter cannot follow the package-dir mapping, so they read the source through links.
$(NAMESPACE):
	mkdir -p $@/relay
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder $@/relay/$$folder; done
