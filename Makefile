# The front door; CMake does the building. Example: make JOBS=2 CMAKE_FLAGS=-DFAROUT_WERROR=ON
BUILD ?= build
JOBS ?= $(shell nproc)
PYTHON ?= $$(test -x .venv/bin/python && echo .venv/bin/python || echo python3)
MAKEFLAGS += --no-print-directory

build = cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS) && cmake --build $(BUILD) -j $(JOBS)
readers = scripts/setup.sh readers || echo "Going on without some readers; see docs/install.md"

.PHONY: all demo test lint keywords clean

# A build that was configured, or that is told where to look, may find what this probe would not.
configured = $(CMAKE_FLAGS)$(CMAKE_PREFIX_PATH)$(wildcard $(BUILD)/Makefile $(BUILD)/build.ninja)
missing = $(shell command -v cmake >/dev/null || echo cmake; \
	if ! command -v $(firstword $(CC)) >/dev/null; then echo $(firstword $(CC)); \
	elif [ -z '$(if $(configured),yes)' ]; then for header in zlib.h zstd.h; do \
	$(CC) $(CFLAGS) -E -include $$header - </dev/null >/dev/null 2>&1 || echo $$header; done; fi)

all:
	$(if $(missing),$(error This machine lacks $(missing); run: scripts/setup.sh build && make))
	@$(build)

demo:
	@scripts/setup.sh build
	@$(readers)
	@$(build) --target farout-command example-parcels
	@examples/demo.sh $(BUILD)

test:
	@scripts/setup.sh test
	@$(readers)
	@$(build)
	ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	FAROUT=$(BUILD)/farout $(PYTHON) -m pytest -n $(JOBS) --dist loadfile $(PYTEST_FLAGS)

lint:
	@scripts/setup.sh lint
	@cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS)
	scripts/lint.sh $(BUILD) $(PYTHON)

keywords:
	@$(build) --target python-keywords
	$(BUILD)/python-keywords >python/farout/_keywords.py

clean:
	rm -rf $(BUILD)
