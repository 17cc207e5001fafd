PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Further arguments for pytest or the benchmark, such as ARGS="--htcondor 25 -k burst".
ARGS ?=

.PHONY: run test test-floor test-pool test-installed test-guest test-pilots test-windows test-install \
	lint rpm deb pyz bench bench-model fuzz generated

run: $(VENV)/has-package
	$(BIN)/hawkeye-mem

test: $(VENV)/has-test
	$(BIN)/pytest -q -n auto $(ARGS)

# The fast tests on the versions that EL9 has.
test-floor:
	test -e build/floor/bin/python || micromamba create -qy -p build/floor -c conda-forge python=3.9 pip
	build/floor/bin/python -m pip install --quiet --editable ".[test]" psutil==5.8.0 attrs==20.3.0
	build/floor/bin/python -m pytest -q -n auto $(ARGS)

test-pool: $(VENV)/has-test rpm deb pyz
	$(BIN)/python -m tests.beds pool $(ARGS)

# The pool tests on an HTCondor that is already installed, as your own account.
test-installed: $(VENV)/has-test
	$(BIN)/pytest tests/pool -m "not system" $(ARGS)

test-guest: $(VENV)/has-test
	$(BIN)/python -m tests.beds guest $(ARGS)

test-pilots: $(VENV)/has-test pyz
	$(BIN)/python -m tests.beds pilots $(ARGS)

test-windows: $(VENV)/has-test
	$(BIN)/pytest -q tests/windows $(ARGS)

test-install: $(VENV)/has-test
	$(BIN)/pytest -q tests/install $(ARGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --platform win32

rpm:
	packaging/rpm/build

deb:
	packaging/deb/build

pyz: $(VENV)/has-package
	PYTHON=$(BIN)/python packaging/zipapp/build

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-model: $(VENV)/has-bench
	$(BIN)/python -m benchmarks.model $(ARGS)
	$(BIN)/python -m benchmarks.steps

fuzz: $(VENV)/has-fuzz
	$(BIN)/python -m tests.fuzz $(ARGS)

# The files that come from declarations in the package. A test fails while they are out of date.
generated: $(VENV)/has-package
	$(BIN)/python -m tests.support.generated

# Set-up talks on stderr, so that `make -s run` prints only the ad.
$(VENV)/has-package: setup.cfg
	$(PYTHON) -m venv $(VENV) >&2
	$(BIN)/python -m pip install --quiet --upgrade "pip>=21.3" >&2
	$(BIN)/python -m pip install --quiet --editable . >&2
	touch $@

$(VENV)/has-%: $(VENV)/has-package
	$(BIN)/python -m pip install --quiet --editable ".[$*]" >&2
	touch $@
