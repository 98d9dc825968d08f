# Debian's pytest belongs to Debian's Python, which may not be the first on PATH.
PYTEST ?= $(if $(wildcard /usr/bin/pytest-3),/usr/bin/pytest-3,pytest)
PYTHON ?= $(if $(wildcard /usr/bin/python3),/usr/bin/python3,python3)
CONFIGURE = cmake -S . -B build -G Ninja --log-level=WARNING
CONFIGURE_SANITIZED = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None \
  -DIBDOCTOR_SANITIZE=ON -DIBDOCTOR_TESTS=ON

.PHONY: all run test sanitize fuzz package package-test lab lab-full lab-shell lab-up lab-down lab-needs bench lint format clean

all:
	@scripts/need build
	@test -f build/build.ninja || $(CONFIGURE)
	@cmake --build build --target ibdoctor

run: all
	@scripts/demo

test:
	@scripts/need build test
	@$(CONFIGURE) -DIBDOCTOR_TESTS=ON
	@cmake --build build
	build/tests/unit/unit_tests --gtest_brief=1
	$(PYTEST) -q tests/cli

sanitize:
	@scripts/need build test sanitize
	@$(CONFIGURE_SANITIZED) -B build-sanitize -DCMAKE_CXX_FLAGS='-O0 -gline-tables-only -w'
	@cmake --build build-sanitize --target unit_tests fuzzer
	build-sanitize/tests/unit/unit_tests --gtest_brief=1
	$(PYTHON) tests/fuzz/fuzz.py build-sanitize 0

# Optimised, which takes too long to compile for CI, and searches several times faster.
SECONDS_EACH ?= 120
fuzz:
	@scripts/need build test sanitize
	@$(CONFIGURE_SANITIZED) -B build-fuzz -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only -w'
	@cmake --build build-fuzz --target fuzzer
	$(PYTHON) tests/fuzz/fuzz.py build-fuzz $(SECONDS_EACH) $(ONLY)

package:
	@scripts/need build package
	scripts/package

package-test: package
	@scripts/need lab
	$(PYTEST) -v tests/package

# IBDOCTOR names an executable to try instead of building one.
lab-needs: $(if $(IBDOCTOR),,all)
	@scripts/need lab

lab: lab-needs
	$(PYTEST) -v -m 'not full' tests/lab

lab-full: lab-needs
	$(PYTEST) -v tests/lab

lab-shell lab-up: lab-needs
	@$(PYTHON) tests/lab/main.py $(@:lab-%=%)

lab-down:
	@$(PYTHON) tests/lab/main.py down

bench: lab-needs
	@scripts/need test bench
	@$(CONFIGURE) -DIBDOCTOR_TESTS=ON
	@cmake --build build --target datagram_spy
	@PYTHONPATH=tests/lab:tests/cli $(PYTHON) tests/bench/bench.py $(ONLY)

lint:
	@scripts/need build test lint
	@$(CONFIGURE) -DIBDOCTOR_TESTS=ON
	scripts/lint

format: all
	@scripts/need lint
	build/ibdoctor manual rules >docs/rules.md
	$(PYTHON) tests/cli/samples.py
	scripts/lint --fix

clean:
	rm -rf build build-sanitize build-fuzz build-package
