/* Code that a process has copied to an anonymous mapping or a nameless file at the same address, as servers
 * do to get huge pages. */
#pragma once

#include "hstack/model/address_space.h"

/* Whether it maps a file that could be opened, or the vdso. */
bool mapping_has_file(const struct mapping *mapping);

/* Whether the mapping's file has other mappings beside it, as a library that was loaded from it has. */
bool mapping_has_siblings(const struct maps *maps, const struct mapping *mapping);

/* A neighbouring mapping of the file whose code `mapping` holds, with that file's bias; or NULL. */
const struct mapping *moved_text_find_owner(struct address_space *space, const struct mapping *mapping,
                                            uint64_t *bias);
