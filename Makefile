# Builds and installs hstack. CONTRIBUTING.md lists the targets that test it.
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
LIBRARIES := -l:libunwind-ptrace.so -l:libunwind-$(MACHINE).so -ldw -lelf -liberty -ldeflate -llzma -ljson-c -lm

SOURCES := $(filter-out src/arch/%,$(shell find src -name '*.c' | sort)) $(wildcard src/arch/*.c)
SOURCES += $(wildcard src/arch/$(MACHINE)/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ -Wl,--as-needed,-z,now $^ $(LIBRARIES)

.DELETE_ON_ERROR:
.PHONY: all clean install uninstall dist deb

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

clean:
	rm -rf $(BUILD)

# Installing, and the two ways to carry hstack to another machine.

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
