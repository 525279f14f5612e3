/* Finds the files that hold an image's debug information. Each function gives only a file that matches, or
 * NULL. A file that does not match is reported in the module's `problem`. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/symbolize/debug_search.h"

/* By build id or by .gnu_debuglink. */
struct image *debug_file_find(const struct image *image);

/* The supplementary file that dwz wrote for `owner`, which is the image or its debug file. */
struct image *debug_file_find_supplementary(const struct image *image, const struct image *owner);

/* The .dwo file of a split unit. `matches` checks a candidate. */
struct image *debug_file_find_split(const struct image *image, const char *name, const char *build_folder,
                                    bool (*matches)(struct image *candidate, void *context), void *context);

/* The .dwp file that holds a split unit. Its absence is not reported. */
struct image *debug_file_find_package(const struct image *image,
                                      bool (*matches)(struct image *candidate, void *context), void *context);

/* Asks the servers of DEBUGINFOD_URLS. Gives a descriptor, or -1. */
int debuginfod_fetch(struct module *module, const struct build_id *id);

/* The ELF file inside .gnu_debugdata (MiniDebugInfo), or NULL. The caller frees `*bytes` after elf_end. */
Elf *debug_file_embedded(const struct image *image, char **bytes);
