# The names of system calls, by number, from the kernel's own headers.
SYSCALL_HEADERS_x86_64 := unistd_64 unistd_32
SYSCALL_HEADERS_aarch64 := unistd
GENERATED += $(SYSCALL_HEADERS_$(MACHINE):%=$(BUILD)/generated/%.syscalls)

$(BUILD)/generated/%.syscalls:
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include asm/$*.h -x c /dev/null -o $@.macros
	sed -n '/__NR_syscalls\|__NR_arch_specific/d; s/^#define __NR_\([a-z0-9_]*\) .*/@[__NR_\1] = "\1",/p' $@.macros | \
		$(CC) $(CPPFLAGS) -E -P -include asm/$*.h -x c - | sed -n 's/^@//p' | sort > $@
