MOMENTS ?= 100

.PHONY: differential
differential: all
	PATH=$(abspath $(BUILD)):$$PATH tests/differential/run $(MOMENTS)
