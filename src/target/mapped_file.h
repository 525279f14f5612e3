/* Opens the file that a process has mapped, which need not be the one now at its path. */
#pragma once

#include "hstack/model/space.h"
#include "hstack/target/procfs.h"

/* -1 if there is no way to it. */
int mapped_file_open(struct space *space, struct task_id task, const struct mapping *mapping);
