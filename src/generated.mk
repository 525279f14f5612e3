# The files that the build generates for the sources to include.

# The names of system calls, by number, from the kernel's own headers.
SYSCALL_HEADERS_x86_64 := unistd_64 unistd_32
SYSCALL_HEADERS_aarch64 := unistd
GENERATED += $(SYSCALL_HEADERS_$(MACHINE):%=$(BUILD)/generated/%.syscalls)

$(BUILD)/generated/%.syscalls:
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include asm/$*.h -x c /dev/null -o $@.macros
	sed -n '/__NR_syscalls\|__NR_arch_specific/d; s/^#define __NR_\([a-z0-9_]*\) .*/@[__NR_\1] = "\1",/p' $@.macros | \
		$(CC) $(CPPFLAGS) -E -P -include asm/$*.h -x c - | sed -n 's/^@//p' | sort > $@

# The text of --help, as string literals.
GENERATED += $(BUILD)/generated/help.inc

$(BUILD)/generated/help.inc: src/cli/help.txt
	@mkdir -p $(@D)
	sed 's/.*/"&\\n"/' $< > $@

# The HTML page without its data, as a list of bytes for html/html.c to include.
GENERATED += $(BUILD)/generated/page.bytes

$(BUILD)/generated/page.bytes: $(wildcard src/view/page/*)
	@mkdir -p $(@D)
	src/view/page/assemble > $(@D)/page.html
	@od -An -v -tu1 $(@D)/page.html | sed 's/[0-9][0-9]*/&,/g' > $@

# The functions of the optional libraries, for base/static/library.c to bind. libdebuginfod has no archive.
GENERATED += $(BUILD)/generated/library_symbols.inc

$(BUILD)/generated/library_symbols.inc: $(SOURCES)
	@mkdir -p $(@D)
	@grep -ho 'LIBRARY_SYMBOL([a-z0-9_]*, [A-Za-z0-9_]*)' $^ | sed '/ debuginfod_/d; s/.*, /FUNCTION(/' | sort -u > $@
