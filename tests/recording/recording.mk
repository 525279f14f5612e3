RECORDING_TOOL_OBJECTS = $(filter-out %/cli/main.o,$(SOURCES:%.c=$(BUILD)/objects/%.o))

# `build/generate-recording [SAMPLES] > big.hstack` writes a large recording for benchmarks.
$(BUILD)/generate-recording: $(BUILD)/objects/tests/recording/generate.o $(RECORDING_TOOL_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(LIBRARIES) -o $@

bench: $(BUILD)/generate-recording

# `make fuzz-recording [FUZZ_SECONDS=60]` needs clang and its libFuzzer. A failing input lands in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 60
.PHONY: fuzz-recording

fuzz-recording:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' \
		$(BUILD)/fuzz/recording-fuzzer $(BUILD)/fuzz/unit/recording_test
	mkdir -p $(BUILD)/fuzz/corpus
	$(BUILD)/fuzz/unit/recording_test --seed $(BUILD)/fuzz/corpus/records
	cp tests/recording/*.hstack $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz && ./recording-fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=4096 corpus

$(BUILD)/recording-fuzzer: $(BUILD)/objects/tests/recording/fuzz.o $(RECORDING_TOOL_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBRARIES) -o $@
