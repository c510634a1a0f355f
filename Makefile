# A front for CMake. Each target installs what it needs (scripts/setup.sh).
#
#   OPTIONS  goes to CMake, as in OPTIONS=-DSPARSUM_ARCHITECTURES=all or OPTIONS=-DSPARSUM_CUDA=OFF
#   PYTHON   a Python that has the packages already, in place of .venv
#   BENCH    goes to the benchmarks, as in BENCH="--only cpu"
#   FUZZ     the seconds for each fuzz target, and maybe which ones, as in FUZZ="60 table model"
#   TOOL     what compute-sanitizer checks, as in TOOL=racecheck
FUZZ ?= 600
TOOL ?= memcheck
PYTHON ?= .venv/bin/python
python_for = $(if $(filter .venv/%,$(PYTHON)),scripts/setup.sh $(1))
IN_BUILD = PYTHONPATH=$(CURDIR)/python SPARSUM_BUILD=$(CURDIR)/build
PYTEST = env OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest -q
C_FILES = $(shell find bench cli examples fuzz include plugins src tests -name '*.[ch]' -o -name '*.cc' -o -name '*.cu' -o -name '*.cuh')

.PHONY: all configure demo test test-gpu test-architectures test-sanitizers test-kernels test-compute-sanitizer fuzz wheel test-install test-abi lint format bench clean

all: configure
	cmake --build build

configure:
	@scripts/setup.sh build
	cmake -S . -B build -G Ninja $(OPTIONS)

demo: configure
	cmake --build build --target sparsum
	@examples/demo.sh

# The tools come before the build, which looks for MPI.
test:
	@$(call python_for,test)
	@$(MAKE) --no-print-directory all
	ctest --test-dir build --output-on-failure --timeout 300
	$(IN_BUILD) $(PYTEST) -n auto --maxprocesses 12 --dist worksteal

# The same suite, where a test that needs the GPU fails instead of skipping.
test-gpu: export SPARSUM_REQUIRE_GPU = 1
test-gpu: test

# Compiles the GPU code for the architectures that a wheel has and build/ lacks.
test-architectures: configure
	cmake --build build --target other_architectures

# The C tests under ASan and UBSan, in a build without CUDA.
test-sanitizers:
	@scripts/setup.sh build
	cmake -S . -B build-sanitizers -G Ninja -DCMAKE_BUILD_TYPE=None -DSPARSUM_SANITIZE=ON $(OPTIONS)
	cmake --build build-sanitizers
	ctest --test-dir build-sanitizers --output-on-failure --timeout 300 --label-regex cpu

# Small commands that run every kernel, under memcheck and racecheck. Launches block, so that threads take turns (tests/c/launches.c).
test-kernels: SANITIZER_OPTIONS = --force-blocking-launches --report-api-errors no --error-exitcode 1
test-kernels: export SPARSUM_REQUIRE_GPU = 1
test-kernels:
	@$(call python_for,test)
	@$(MAKE) --no-print-directory all
	for tool in memcheck racecheck; do \
	    $(IN_BUILD) SPARSUM_WATCH="compute-sanitizer --tool $$tool $(SANITIZER_OPTIONS)" \
	    $(PYTEST) tests/command/test_kernels.py || exit; done

# Every test that uses the GPU, under one of the tools of NVIDIA's compute-sanitizer. Some tests provoke API errors.
# They run one at a time, as watched processes that share a GPU wait for each other at every launch.
test-compute-sanitizer: export SPARSUM_REQUIRE_GPU = 1
test-compute-sanitizer: WATCH = compute-sanitizer --tool $(TOOL) --target-processes all \
    --report-api-errors no --error-exitcode 1
test-compute-sanitizer:
	@$(call python_for,test)
	@$(MAKE) --no-print-directory all
	$(WATCH) ctest --test-dir build --output-on-failure --label-regex gpu --parallel 1
	$(IN_BUILD) $(WATCH) $(PYTEST) -k cuda

fuzz:
	@scripts/setup.sh fuzz
	cmake -S . -B build-fuzz -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DSPARSUM_SANITIZE=ON \
	    -DSPARSUM_FUZZ=ON -DSPARSUM_TESTS=OFF -DSPARSUM_MPI=OFF
	cmake --build build-fuzz
	fuzz/run.sh $(FUZZ)

# For every GPU architecture and any Linux with glibc 2.28, with the source package.
wheel:
	scripts/wheel.sh

# A wheel of the objects in build/, and a C program against the installed library, both away from the checkout.
test-install: all
	@$(call python_for,test)
	rm -rf build/wheel
	$(PYTHON) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build/wheel \
	    -Cbuild-dir=build -Ccmake.define.SPARSUM_TESTS=ON -Ccmake.define.SPARSUM_MPI=ON \
	    -Ccmake.define.SPARSUM_ARCHITECTURES="$$(sed -n 's/^SPARSUM_ARCHITECTURES:STRING=//p' build/CMakeCache.txt)" .
	tests/wheel.sh build/wheel/*.whl 30000000
	tests/install.sh

# The C API against its record, and the tests of that check.
test-abi: all
	@scripts/setup.sh abi
	@$(call python_for,test)
	$(PYTHON) abi/check.py
	$(PYTHON) -m pytest -q tests/test_abi_check.py

# It only reads build/, so it can run beside the other targets.
lint:
	@scripts/setup.sh lint
	@test -f build/compile_commands.json || $(MAKE) --no-print-directory configure
	.venv/bin/python scripts/floors.py .
	clang-format --dry-run --Werror $(C_FILES)
	scripts/tidy.sh $(filter %.c,$(C_FILES))
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	scripts/lint_page.sh

format:
	@scripts/setup.sh lint
	clang-format -i $(C_FILES)
	.venv/bin/ruff format

bench:
	@$(call python_for,bench)
	@$(MAKE) --no-print-directory all
	$(IN_BUILD) $(PYTHON) -m bench $(BENCH)

clean:
	rm -rf build build-sanitizers build-fuzz build-wheel dist
