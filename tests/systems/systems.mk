# The rules that test hstack on other systems, most in emulated machines. They need an x86-64 host.
# docs/systems.md describes each. CI runs test-arm and test-yama.

COMMON_SYSTEMS := $(addprefix kernel-,5.10 6.12 6.16) debian-11 debian-13 glibc-2.17 glibc-2.28 musl arm-glibc-2.41
SYSTEMS ?= yama $(COMMON_SYSTEMS) arm libcs musl-build

.PHONY: test-systems $(addprefix test-,yama $(COMMON_SYSTEMS) arm libcs musl-build) arm-build static-aarch64 yama-build test-arm-java \
	test-arm-python

test-systems:
	@MAKE='$(MAKE)' tests/systems/run $(SYSTEMS)

# `make clean` leaves the downloads.
DOWNLOADS ?= $(CURDIR)/downloads
GUESTS := $(abspath $(BUILD))/guests
BATS := bats --tap --timing --print-output-on-failure
# The guests have the programs' source in /src.
PROGRAM_FLAGS := -D_GNU_SOURCE -O2 -g -pthread -fdebug-prefix-map=$(CURDIR)=/src

# Downloads

FETCH_own := amd64 own linux-image-cloud-amd64 busybox-static
FETCH_kernel-5.10 := amd64 bullseye linux-image-cloud-amd64
FETCH_kernel-6.12 := amd64 trixie linux-image-cloud-amd64
FETCH_kernel-6.16 := amd64 trixie-backports linux-image-6.16.12+deb13-cloud-amd64
FETCH_arm := arm64 own $(shell cat tests/systems/arm/arm64-packages.txt)
FETCH_arm-jdk := arm64 own openjdk-17-jre-headless libstdc++6
FETCH_arm-python := arm64 own python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libexpat1 libffi8
FETCH_arm-glibc-2.41 := arm64 trixie libc6

$(DOWNLOADS)/%.fetched: tests/systems/fetch
	tests/systems/fetch $(basename $@) $(FETCH_$*)
	@touch $@

$(DOWNLOADS)/arm.fetched: tests/systems/arm/arm64-packages.txt

$(DOWNLOADS)/glibc-unstable.fetched: tests/systems/fetch
	tests/systems/fetch $(basename $@)/sysroot amd64 sid libc6 libc6-dev
	ln -s usr/lib usr/lib64 $(basename $@)/sysroot/
	@touch $@

$(DOWNLOADS)/glibc-%.fetched:
	micromamba create -q -y -p $(basename $@) -c conda-forge sysroot_linux-64=$*
	ln -sfn x86_64-conda-linux-gnu/sysroot $(basename $@)/sysroot
	@touch $@

$(DOWNLOADS)/debian-%.fetched:
	tests/systems/debian create $(basename $@) $(if $(filter 11,$*),bullseye,trixie)
	@touch $@

.PRECIOUS: $(foreach kind,% glibc-% debian-%,$(DOWNLOADS)/$(kind).fetched)

# Guests on x86-64. Each has a tree of files and a kernel.

GUEST_PROGRAMS := split deadlock long_calls
BUSYBOX = $$(find $(DOWNLOADS)/own -type f -name busybox -path '*/bin/*')
KERNEL_HEADERS := $(GUESTS)/kernel-headers

# $(call GUEST_TREE,NAME,COMPILER,PROGRAMS): the static build, and these programs with their C library.
define GUEST_TREE
	rm -rf $(GUESTS)/$(1) && mkdir -p $(GUESTS)/$(1)/bin
	cp $(BUILD)/hstack-static $(GUESTS)/$(1)/bin/hstack && cp $(BUSYBOX) $(GUESTS)/$(1)/bin/
	for name in $(3); do $(2) $(PROGRAM_FLAGS) tests/programs/$$name.c -o $(GUESTS)/$(1)/bin/$$name || exit; done
	tests/systems/pack $(GUESTS)/$(1) $(3:%=$(GUESTS)/$(1)/bin/%)
endef

# $(call CHECK_GUEST,NAME,KERNEL)
CHECK_GUEST = TREE=$(GUESTS)/$(1) KERNEL=$(DOWNLOADS)/$(2)/kernel $(BATS) tests/systems/common
TABLE_TEST := $(BUILD)/unit/call_effects_test

yama-build: static $(DOWNLOADS)/own.fetched
	$(call GUEST_TREE,yama,$(CC) -static,split deadlock forbid)

test-yama: yama-build
	TREE=$(GUESTS)/yama KERNEL=$(DOWNLOADS)/own/kernel $(BATS) tests/systems/yama

$(addprefix test-kernel-,5.10 6.12 6.16): test-%: static $(TABLE_TEST) $(DOWNLOADS)/own.fetched $(DOWNLOADS)/%.fetched
	$(call GUEST_TREE,$*,$(CC),$(GUEST_PROGRAMS))
	tests/systems/pack $(GUESTS)/$* $(TABLE_TEST)
	$(call CHECK_GUEST,$*,$*)

# Each release builds hstack both ways with its own tools, and runs it on its own kernel.
KERNEL_OF_debian-11 := kernel-5.10
KERNEL_OF_debian-13 := kernel-6.12
test-debian-11: $(DOWNLOADS)/$(KERNEL_OF_debian-11).fetched
test-debian-13: $(DOWNLOADS)/$(KERNEL_OF_debian-13).fetched

test-debian-11 test-debian-13: test-%: $(DOWNLOADS)/own.fetched $(DOWNLOADS)/%.fetched
	tests/systems/debian build $(DOWNLOADS)/$* $(GUESTS)/$* $(GUEST_PROGRAMS)
	cp $(BUSYBOX) $(GUESTS)/$*/tree/bin/
	$(call CHECK_GUEST,$*/tree,$(KERNEL_OF_$*))

# Other C libraries have old headers of the kernel, or none.
$(KERNEL_HEADERS):
	mkdir -p $@ && ln -s /usr/include/linux /usr/include/asm-generic /usr/include/x86_64-linux-gnu/asm $@

OLD_CC = $(CC) --sysroot=$(1) -isystem $(KERNEL_HEADERS) -include tests/systems/old_glibc.h -B$(1)/usr/lib64 \
	-L$(1)/usr/lib64 -L$(1)/lib64 -Xlinker --dynamic-linker=$(1)/lib64/ld-linux-x86-64.so.2 -Xlinker -rpath=$(1)/lib64

test-glibc-2.17 test-glibc-2.28: test-%: static $(KERNEL_HEADERS) $(DOWNLOADS)/own.fetched $(DOWNLOADS)/%.fetched
	$(call GUEST_TREE,$*,$(call OLD_CC,$(DOWNLOADS)/$*/sysroot),$(GUEST_PROGRAMS))
	$(call CHECK_GUEST,$*,own)

test-musl: static $(KERNEL_HEADERS) $(DOWNLOADS)/own.fetched
	$(call GUEST_TREE,musl,musl-gcc -isystem $(KERNEL_HEADERS) -include tests/systems/musl_owners.h,$(GUEST_PROGRAMS))
	$(call CHECK_GUEST,musl,own)

# On this machine

test-libcs: all $(patsubst %,$(DOWNLOADS)/glibc-%.fetched,2.12 2.17 2.28 2.34 2.39 unstable)
	BUILD=$(BUILD) DOWNLOADS=$(DOWNLOADS) $(BATS) tests/systems/libc

# Debian has no musl builds of the libraries, so this only compiles. musl's headers come before all others.
test-musl-build:
	$(MAKE) -s BUILD=$(BUILD)/musl CC=musl-gcc WERROR=1 $(BUILD)/musl/libhstack.a \
		CPPFLAGS='-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu'
	@echo 'ok 1 build: every file compiles against musl without a warning'

# Arm, cross-built

ARM := $(abspath $(BUILD))/arm
ARM_ROOT := $(DOWNLOADS)/arm
ARM_CC := clang --target=aarch64-linux-gnu --sysroot=$(ARM_ROOT)
ARM_LINK := -fuse-ld=lld
ARM_TOOLS := CC='$(ARM_CC)' LDFLAGS=$(ARM_LINK) SYSROOT=$(ARM_ROOT)
ARM_PROGRAMS := $(addprefix $(ARM)/programs/,places places-signed places-bare loops restless $(GUEST_PROGRAMS) \
	big_frames big_frames-signed)

static-aarch64: $(ARM_ROOT).fetched
	$(MAKE) BUILD=$(BUILD)/aarch64 $(ARM_TOOLS) static

ARM_PROGRAM = @mkdir -p $(@D) && $(ARM_CC) $(ARM_LINK) $(PROGRAM_FLAGS) -Wno-unknown-attributes $(1) $< -o $@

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
	@$(MAKE) -s $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc)) BUILD=$(BUILD)/arm $(ARM_TOOLS) CFLAGS=-O1 \
		all static $(BUILD)/arm/unit/call_effects_test >&2

test-arm: arm-build
	ARM=$(ARM) ARM_ROOT=$(ARM_ROOT) $(BATS) tests/systems/arm

test-arm-java: static-aarch64 $(DOWNLOADS)/arm-jdk.fetched
	ARM=$(abspath $(BUILD))/aarch64 ARM_ROOT=$(ARM_ROOT) ARM_JDK=$(DOWNLOADS)/arm-jdk $(BATS) tests/systems/arm-java

test-arm-python: static-aarch64 $(DOWNLOADS)/arm-python.fetched
	ARM=$(abspath $(BUILD))/aarch64 ARM_ROOT=$(ARM_ROOT) ARM_PYTHON=$(DOWNLOADS)/arm-python $(BATS) tests/systems/arm-python

test-arm-glibc-2.41: arm-build $(DOWNLOADS)/arm-glibc-2.41.fetched
	ARM=$(ARM) ARM_ROOT=$(ARM_ROOT) ARM_LIBC=$(DOWNLOADS)/arm-glibc-2.41 $(BATS) tests/systems/common
