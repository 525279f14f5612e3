# The rules that test hstack on other systems, in emulated machines. CI runs only test-arm.

# `make test-arm` cross-builds hstack, boots emulated Arm machines, and checks it there.
ARM := $(abspath $(BUILD))/arm
ARM_ROOT := $(ARM)/root
ARM_CC := clang --target=aarch64-linux-gnu --sysroot=$(ARM_ROOT)
ARM_LINK := -fuse-ld=lld
ARM_PROGRAMS := $(addprefix $(ARM)/programs/,places places-signed places-bare loops restless deadlock long_calls \
	big_frames big_frames-signed)

.PHONY: test-arm arm-build test-arm-glibc-2.41 test-kernel-6.16

$(ARM_ROOT).fetched: tests/systems/fetch tests/systems/arm/arm64-packages.txt
	tests/systems/fetch $(ARM_ROOT) arm64 own $$(cat tests/systems/arm/arm64-packages.txt)
	@touch $@

ARM_PROGRAM = @mkdir -p $(@D) && $(ARM_CC) $(ARM_LINK) -D_GNU_SOURCE -O2 -g -pthread -Wno-unknown-attributes $(1) $< -o $@

$(ARM)/programs/%: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM)
$(ARM)/programs/%: tests/programs/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM)
$(ARM)/programs/%-signed: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-mbranch-protection=standard)
$(ARM)/programs/%-signed: tests/programs/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-mbranch-protection=standard)
$(ARM)/programs/%-bare: tests/systems/arm/%.c $(ARM_ROOT).fetched
	$(call ARM_PROGRAM,-g0 -fno-unwind-tables -fno-asynchronous-unwind-tables)

$(ARM)/frames: tests/systems/arm/frames.c src/arch/aarch64/frame_analysis.c
	@mkdir -p $(@D) && $(CC) $(COMPILE_FLAGS) -O2 $^ -liberty -o $@

arm-build: $(ARM_ROOT).fetched $(ARM)/frames $(ARM_PROGRAMS)
	@$(MAKE) -s $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc)) BUILD=$(BUILD)/arm CC='$(ARM_CC)' CFLAGS=-O1 \
		LDFLAGS=$(ARM_LINK) all $(BUILD)/arm/unit/call_effects_test >&2

test-arm: arm-build
	ARM=$(ARM) bats --tap --timing --print-output-on-failure tests/systems/arm

$(ARM)/glibc-2.41.fetched: tests/systems/fetch
	tests/systems/fetch $(basename $@) arm64 trixie libc6
	@touch $@

test-arm-glibc-2.41: arm-build $(ARM)/glibc-2.41.fetched
	ARM=$(ARM) bats --tap --timing --print-output-on-failure tests/systems/arm-glibc-2.41

# `make test-kernel-6.16` boots Debian's build of that kernel. It needs an x86-64 host and qemu-system-x86.
GUEST := $(abspath $(BUILD))/guest

$(GUEST)/root.fetched: tests/systems/fetch
	tests/systems/fetch $(basename $@) amd64 own busybox-static
	@touch $@

$(GUEST)/kernel-6.16.fetched: tests/systems/fetch
	tests/systems/fetch $(basename $@) amd64 trixie-backports linux-image-6.16.12+deb13-cloud-amd64
	@touch $@

$(GUEST)/split: tests/programs/split.c
	@mkdir -p $(@D) && $(CC) -D_GNU_SOURCE -O2 -g -pthread $< -o $@

test-kernel-6.16: all $(BUILD)/unit/call_effects_test $(addprefix $(GUEST)/,root.fetched kernel-6.16.fetched split)
	BUILD=$(BUILD) GUEST=$(GUEST) bats --tap --timing --print-output-on-failure tests/systems/kernel-6.16
