/* Loads a target that is a file. */
#pragma once

#include "options.h"

/* `-` is standard input. With an error, the profile holds what could be read. */
struct error *file_target_load(struct profile *profile, struct image_store *store, const char *path,
                               const struct options *options);

/* Whether the path leads to a recording, a core file or a perf.data, or to a pipe, which cannot be looked
 * into.
 */
bool file_target_is_known(const char *path);
