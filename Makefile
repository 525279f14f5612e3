VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DHSTACK_VERSION='"$(VERSION)"' -Iinclude -I$(BUILD)/generated \
	$(WARNINGS) $(CPPFLAGS)

# By file name, as LLVM's libunwind answers to -lunwind too.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
LIBRARIES := -l:libunwind-$(MACHINE).so -ldw -lelf -liberty -ldeflate -llzma -ljson-c -lm

SOURCES := $(filter-out src/arch/%,$(shell find src -name '*.c' | sort)) $(wildcard src/arch/*.c)
SOURCES += $(wildcard src/arch/$(MACHINE)/*.c)
GENERATED :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean test test-build sanitized lint bench soak

# A part that generates files, or has targets of its own, keeps those rules beside it.
include $(wildcard src/*/*.mk src/*/*/*.mk tests/*/*.mk tests/*/*/*.mk scripts/*.mk)

OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))

all: $(BUILD)/hstack

$(BUILD)/objects/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libhstack.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/hstack: $(OBJECTS)
	@echo link $@
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed,-z,now $^ $(LIBRARIES) -o $@

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libhstack.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(LIBRARIES) $(TEST_LIBRARIES) -lcmocka -o $@

.SECONDARY: $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/objects/tests/unit/%.o)

test-build: $(BUILD)/hstack $(UNIT_TESTS)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' test-build

test: test-build sanitized
	tests/run $(BUILD) $(BUILD)/sanitized

lint: $(GENERATED)
	COMPILE_FLAGS="$(subst ",\",$(subst ',,$(COMPILE_FLAGS)))" MACHINE=$(MACHINE) scripts/lint $(FILES)
	scripts/check-layers

bench: all
	tests/bench/run $(BUILD) $(ROWS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
