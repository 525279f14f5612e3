/* The address space of a core file. */
#pragma once

#include "hstack/elf/core_file.h"
#include "hstack/os/saved_files.h"

/* Memory that was not dumped, as it was a file's and unchanged, is read from that file. */
struct address_space *core_space_new(const struct core_file *core, struct saved_files *files);
void core_space_free(struct address_space *space);
