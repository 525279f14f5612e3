/* The address space of a core file. */
#pragma once

#include "hstack/elf/core_file.h"
#include "hstack/os/saved_files.h"

/* Read-only file mappings that were not dumped are read from their files. `folder` is the core's, or
 * NULL, and must outlive the space. */
struct address_space *core_space_new(const struct core_file *core, struct saved_files *files,
                                     const char *folder);
void core_space_free(struct address_space *space);
