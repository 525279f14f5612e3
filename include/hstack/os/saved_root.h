/* The target root for a target that is a file. Anyone may have written the file, and root often opens it. */
#pragma once

#include "hstack/model/profile.h"

#define UNPRIVILEGED_USER ((uid_t)-2) /* owns no file, and is in no group */

/* Adds a target root for the file behind `fd`, rooted at `sysroot` unless that is NULL. An ordinary user
 * keeps their own rights. Root gets no more than the file's owner has, and no more than `recorded_user`; for
 * a pipe, whose writer is unknown, only what everybody has. Fails only if `sysroot` is no folder. */
struct error *saved_root_add(struct profile *profile, int fd, uid_t recorded_user, const char *sysroot,
                             const struct target_root **out);

/* When hstack runs as root, a copy that is also limited to the rights of `user`; otherwise `root` itself. */
const struct target_root *saved_root_narrow(struct profile *profile, const struct target_root *root,
                                            uid_t user);
