/* A library that is mapped from inside an archive. */
#pragma once

#include "hstack/model/maps.h"

/* Where in the mapped file `fd` the ELF file starts that `mapping` is a segment of. 0 for a plain file. */
uint64_t elf_member_offset(int fd, const struct maps *maps, const struct mapping *mapping);
