# `make test-arm` cross-builds hstack, boots emulated Arm machines, and checks it there.
ARM := $(abspath $(BUILD))/arm
ARM_ROOT := $(ARM)/root
ARM_CC := clang --target=aarch64-linux-gnu --sysroot=$(ARM_ROOT)
ARM_LINK := -fuse-ld=lld
ARM_PROGRAMS := $(addprefix $(ARM)/programs/,places places-signed places-bare loops restless restart deadlock)

.PHONY: test-arm arm-build

$(ARM_ROOT).fetched: tests/systems/arm/fetch tests/systems/arm/arm64-packages.txt
	tests/systems/arm/fetch $(ARM_ROOT) $$(cat tests/systems/arm/arm64-packages.txt)
	@touch $@

ARM_PROGRAM = @mkdir -p $(@D) && $(ARM_CC) $(ARM_LINK) -D_GNU_SOURCE -O2 -g -pthread -Wno-unknown-attributes $(1) $< -o $@

$(ARM)/programs/%: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM)
$(ARM)/programs/%: tests/programs/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM)
$(ARM)/programs/%-signed: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-mbranch-protection=standard)
$(ARM)/programs/%-bare: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-g0 -fno-unwind-tables -fno-asynchronous-unwind-tables)

$(ARM)/programs/restart: tests/systems/arm/restart.c src/arch/aarch64/system_call.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-Iinclude src/arch/aarch64/system_call.c)

$(ARM)/frames: tests/systems/arm/frames.c src/arch/aarch64/frame_analysis.c
	@mkdir -p $(@D) && $(CC) $(COMPILE_FLAGS) -O2 $^ -liberty -o $@

arm-build: $(ARM_ROOT).fetched $(ARM)/frames $(ARM_PROGRAMS)
	@$(MAKE) -s $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc)) BUILD=$(BUILD)/arm CC='$(ARM_CC)' CFLAGS=-O1 \
		LDFLAGS=$(ARM_LINK) all >&2

test-arm: arm-build
	ARM=$(ARM) bats --tap --timing --print-output-on-failure tests/systems/arm
