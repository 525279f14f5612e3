soak: all
	tests/soak/run $(BUILD)/hstack 1000000 1000
	tests/soak/servers $(BUILD)/hstack 10
