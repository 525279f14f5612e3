# Builds and installs hstack. CONTRIBUTING.md lists the targets that test it.
VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DHSTACK_VERSION='"$(VERSION)"' -Iinclude -I$(BUILD)/generated \
	-include hstack/base/portable.h -idirafter $(SYSROOT)/usr/include/libiberty $(WARNINGS) $(CPPFLAGS)

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# Stacks need Capstone, whose shared library takes a millisecond to load. Its archive takes no time without the
# instruction sets that hstack never asks for. Some distributions have no archive.
UNUSED_INSTRUCTION_SETS := ARM BPF EVM M680X M68K MOS65XX Mips PPC RISCV SH Sparc SystemZ TMS320C64x TRICORE WASM XCore
CAPSTONE := -lcapstone
ifneq ($(wildcard $(shell $(CC) -print-file-name=libcapstone.a)),)
CAPSTONE := $(foreach set,$(UNUSED_INSTRUCTION_SETS),-Wl,--defsym=$(set)_global_init=0,--defsym=$(set)_option=0) \
	-l:libcapstone.a
endif

# By file name, as LLVM's libunwind answers to -lunwind too.
LIBRARIES := -l:libunwind-ptrace.so -l:libunwind-$(MACHINE).so -ldw -lelf -liberty -ldeflate -lz -llzma -ljson-c \
	-lunistring $(CAPSTONE) -lm -ldl -pthread

STATIC_SOURCES := $(wildcard src/base/static/*.c)
SOURCES := $(filter-out src/arch/% $(STATIC_SOURCES),$(shell find src -name '*.c' | sort)) $(wildcard src/arch/*.c)
SOURCES += $(wildcard src/arch/$(MACHINE)/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o)
# musl takes the size of a thread's stack from here, and would otherwise give it 128 KiB.
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ -Wl,--as-needed,-z,now,-z,stack-size=0x800000 $^ $(LIBRARIES)

.DELETE_ON_ERROR:
.PHONY: all static clean install uninstall dist deb

all: $(BUILD)/hstack

include src/generated.mk tests/tests.mk tests/systems/systems.mk
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)

$(BUILD)/objects/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libhstack.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/hstack: $(OBJECTS)
	@echo link $@
	@$(LINK)

# One file that needs nothing on the server. It has the same objects, and base/static/ in place of dlopen and NSS.

STATIC_LIBRARIES = $(LIBRARIES:.so=.a) -l:libunwind.a -lpfm -lzstd -llz4 -lz -lbz2 $(XXHASH)
# From Debian 13 on, lz4 has no copy of its own.
XXHASH = $(wildcard $(shell $(CC) -print-file-name=libxxhash.a))
STATIC_OBJECTS := $(filter-out %/base/library.o,$(OBJECTS)) $(STATIC_SOURCES:%.c=$(BUILD)/objects/%.o)

static: $(BUILD)/hstack-static

# The C library warns of each function that would load a shared library. Such a call crashes on another system.
$(BUILD)/hstack-static: $(STATIC_OBJECTS) scripts/list-licenses
	@echo link $@
	@$(CC) $(CFLAGS) $(LDFLAGS) -static -s -o $@ -Wl,--fatal-warnings,--gc-sections,--wrap=__clone3,--trace,--trace \
		$(STATIC_OBJECTS) -Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group >$@.inputs
	@scripts/list-licenses $(SYSROOT)/ <$@.inputs >$@.licenses

clean:
	rm -rf $(BUILD)

# Installing, and two more ways to carry hstack to another machine.

INSTALLED := bin/hstack bin/hstack-fold share/man/man1/hstack.1 share/bash-completion/completions/hstack
ZSH_COMPLETIONS ?= share/zsh/site-functions
RELEASE := hstack-$(VERSION)

install: all
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/hstack scripts/hstack-fold
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" docs/hstack.1
	install -D -m 644 scripts/completion/hstack.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/hstack"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(ZSH_COMPLETIONS)" scripts/completion/_hstack
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/hstack" $(filter-out %.1,$(wildcard docs/*))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf $(INSTALLED) $(ZSH_COMPLETIONS)/_hstack share/doc/hstack

dist:
	@mkdir -p $(BUILD)
	tar --exclude node_modules --exclude __pycache__ --sort name --owner 0 --group 0 --transform 's,^,$(RELEASE)/,S' \
		-czf $(BUILD)/$(RELEASE).tar.gz .ci .clang-format .clang-tidy *.md Makefile docs include scripts src tests

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/hstack PREFIX=/usr ZSH_COMPLETIONS=share/zsh/vendor-completions
	scripts/pack-deb $(BUILD)/deb $(VERSION) $(BUILD)
