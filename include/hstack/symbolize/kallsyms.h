/* Names for the kernel's code, from /proc/kallsyms or from a saved copy of it. */
#pragma once

#include "hstack/model/code.h"

/* Makes the module use this file instead of /proc/kallsyms, with `shift` added to its addresses. Takes over
 * `fd`. With -1, the module has no names. */
void kallsyms_use_file(struct module *kernel, int fd, int64_t shift);
void kallsyms_free(struct kallsyms *symbols);

/* The interned name that covers `address`, and where it starts; or NULL. */
const char *kallsyms_find(struct module *kernel, uint64_t address, uint64_t *start);
