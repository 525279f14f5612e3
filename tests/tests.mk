# The rules that test, lint, fuzz and benchmark hstack on this machine. Other systems are in systems/systems.mk.
.PHONY: test-build sanitized check test test-firefox differential test-runtimes soak bench lint page-tools lint-page format-page \
	fuzz-build fuzz-saved fuzz-recording

SANITIZE := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))

# Tests

test-build: $(BUILD)/hstack $(UNIT_TESTS) $(BUILD)/scene $(BUILD)/every-instruction

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libhstack.a
	@mkdir -p $(@D)
	$(LINK) -lcmocka

.SECONDARY: $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/objects/tests/unit/%.o)

$(BUILD)/scene: $(BUILD)/objects/tests/page/scene.o $(BUILD)/libhstack.a
	$(LINK)

$(BUILD)/every-instruction: $(BUILD)/objects/tests/runtimes/every_instruction.o $(BUILD)/libhstack.a
	$(LINK)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test-build

# These need no browser, no emulator and no tools from npm.
QUICK_TESTS := usage snapshot hangs views svg core symbols

check: test-build
	tests/run --only '$(QUICK_TESTS)' $(BUILD)

test: test-build page-tools
	tests/run $(BUILD)

test-firefox: all $(BUILD)/scene page-tools
	PAGE_BROWSER=firefox BUILD=$(BUILD) bats tests/cli/page.bats

MOMENTS ?= 100

differential: all
	PATH=$(abspath $(BUILD)):$$PATH tests/differential/run $(MOMENTS)

test-runtimes: test-build
	tests/runtimes/run $(BUILD) $(RUNTIMES)

soak: all
	tests/soak/run $(BUILD)/hstack 1000000 1000
	tests/soak/servers $(BUILD)/hstack 10
	BUILD=$(BUILD) CALL_MILLISECONDS=3000 CALL_SNAPSHOTS=100 bats --print-output-on-failure -f '^no call' tests/cli/harmless.bats

# Benchmarks

bench: all page-tools $(BUILD)/unwind-speed $(BUILD)/generate-recording
	tests/bench/run $(BUILD) $(ROWS)

$(BUILD)/unwind-speed: $(BUILD)/objects/tests/bench/unwind_speed.o $(BUILD)/libhstack.a
	$(LINK)

$(BUILD)/generate-recording: $(BUILD)/objects/tests/recording/generate.o $(BUILD)/libhstack.a
	$(LINK)

# Fuzzing needs clang and its libFuzzer. A failing input lands in $(BUILD)/fuzz.

FUZZ_SECONDS ?= 60

fuzz-build:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(addprefix $(BUILD)/fuzz/,saved-fuzzer recording-fuzzer unit/recording_test)

$(BUILD)/saved-fuzzer: $(BUILD)/objects/tests/fuzz/saved_fuzzer.o $(BUILD)/libhstack.a
	$(LINK) -fsanitize=fuzzer

$(BUILD)/recording-fuzzer: $(BUILD)/objects/tests/recording/fuzz.o $(BUILD)/libhstack.a
	$(LINK) -fsanitize=fuzzer

# `make fuzz-saved CORPUS=FOLDER` starts from the small core files and perf.data files in FOLDER.
fuzz-saved: fuzz-build
	$(BUILD)/fuzz/saved-fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(BUILD)/fuzz/ $(CORPUS)

fuzz-recording: fuzz-build
	mkdir -p $(BUILD)/fuzz/corpus
	$(BUILD)/fuzz/unit/recording_test --seed $(BUILD)/fuzz/corpus/records
	cp tests/recording/*.hstack $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && ./recording-fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=4096 corpus

# Linters

lint: $(GENERATED) $(if $(FILES),,lint-page)
	COMPILE_FLAGS="$(subst ",\",$(subst ',,$(COMPILE_FLAGS)))" MACHINE=$(MACHINE) scripts/lint $(FILES)
	scripts/check-layers $(FILES)

# The tools from npm that test and lint the HTML page. Building hstack needs none of them.

PAGE_TOOLS := tests/page/node_modules

page-tools: $(PAGE_TOOLS)/.package-lock.json

$(PAGE_TOOLS)/.package-lock.json: tests/page/package.json tests/page/package-lock.json
	@command -v npm >/dev/null || { \
		echo 'npm is missing: the tests and linters of the HTML page need it, with Node.js 18.18 or later.' \
			'Install the packages nodejs and npm.' >&2; exit 1; }
	cd tests/page && npm ci

PRETTIER = $(PAGE_TOOLS)/.bin/prettier --config tests/page/prettier.json --log-level warn \
	$(wildcard src/view/page/*.js src/view/page/*.css tests/page/*.js)

lint-page: page-tools
	@$(PRETTIER) --check
	$(PAGE_TOOLS)/.bin/eslint --config tests/page/eslint.config.js --max-warnings 0 src tests
	$(PAGE_TOOLS)/.bin/tsc --project tests/page/tsconfig.json

format-page: page-tools
	@$(PRETTIER) --write

