SHELL := bash
.SHELLFLAGS := -o pipefail -c
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
INSTALLED := .venv/.installed

# Tests and benchmarks on the real data run if CRS_SOURCES names it, or if it lies beside the checkout.
test test-system bench: export CRS_SOURCES ?= $(abspath $(wildcard ../shared/data))

.PHONY: install demo test test-system test-gpu wheel docs lint installs bench lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --constraint requirements.lock --editable '.[dev]' \
		--disable-pip-version-check 2>&1 | $(BIN)/python scripts/install_progress.py .venv/install.log
	@touch $@

demo: $(INSTALLED)
	@$(BIN)/crs run demo
	@echo "To have the crs command in this shell: source $(BIN)/activate"

test: $(INSTALLED)
	$(PYTEST) -m 'not system'

test-system: $(INSTALLED)
	$(PYTEST) -m system

test-gpu: $(INSTALLED)
	HF_HUB_OFFLINE=1 $(BIN)/pytest crs_assets_tests/gpu

wheel: $(INSTALLED)
	$(BIN)/python -m build --quiet

docs: $(INSTALLED)
	$(BIN)/python -m scripts.manual

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installs: $(INSTALLED)
	$(BIN)/python scripts/check_installs.py

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

# Takes the newest of all but these. Later faiss-cpu and llguidance lack wheels for older systems.
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/python -m pip install \
		$$(grep -E '^(torch|faiss-cpu|llguidance)==' requirements.lock) '.[dev]'
	build/lock/bin/python -m pip freeze | grep -v '^crs.assets' | sed 's/+cpu$$//' > requirements.lock
