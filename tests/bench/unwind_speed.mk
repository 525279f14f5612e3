bench: $(BUILD)/unwind-speed

$(BUILD)/unwind-speed: $(BUILD)/objects/tests/bench/unwind_speed.o $(BUILD)/libhstack.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) $(TEST_LIBRARIES) -o $@
