/* Names for code that has no ELF file: a JIT's perf-PID.map, and the kernel's symbols. */
#pragma once

#include "hstack/model/code.h"

/* Opens a MODULE_ANONYMOUS's perf map while its process still lives. Costs nothing if there is none. */
void range_names_prepare(struct module *module);

/* The interned name that covers `address`, and where it starts; or NULL. */
const char *range_names_find(struct module *module, uint64_t address, uint64_t *start);

/* Kernel names come from this running kernel's /proc/kallsyms, unless another such list is given first.
 * Takes over `fd`; -1 means that no names are to be had. `shift` is added to the list's addresses. */
void range_names_use_kallsyms(struct module *kernel, int fd, int64_t shift);

void range_names_free(struct range_names *names);
