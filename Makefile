# Debian's pytest belongs to Debian's Python, which may not be the first on PATH.
PYTEST ?= $(if $(wildcard /usr/bin/pytest-3),/usr/bin/pytest-3,pytest)
CONFIGURE = cmake -S . -B build -G Ninja --log-level=WARNING

.PHONY: all run test lint format clean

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

lint:
	@scripts/need build test lint
	@$(CONFIGURE) -DIBDOCTOR_TESTS=ON
	scripts/lint

format:
	@scripts/need lint
	scripts/lint --fix

clean:
	rm -rf build
