/* Opens the files that a target's paths name. */
#pragma once

#include "hstack/model/target_root.h"

/* Opens a regular file for reading, or gives -1 and errno. Symbolic links cannot escape the root. */
int target_root_open(const struct target_root *root, const char *path);

/* The same, but only if the target's user may read it. For files whose content is shown. */
int target_root_open_as_owner(const struct target_root *root, const char *path);
