# make fuzz-saved CORPUS=FOLDER fuzzes the readers of core files and perf.data, from the small files in FOLDER.
FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: fuzz-saved
fuzz-saved:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/libhstack.a
	clang $(COMPILE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer tests/fuzz/saved_fuzzer.c $(BUILD)/fuzz/libhstack.a \
		$(LIBRARIES) -o $(BUILD)/fuzz/saved
	$(BUILD)/fuzz/saved -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(BUILD)/fuzz/ $(CORPUS)
