/* Opens the file that a process has mapped, which need not be the one now at its path. */
#pragma once

#include "hstack/model/address_space.h"
#include "hstack/os/procfs.h"

/* -1 if it cannot be reached. */
int mapped_file_open(struct address_space *space, struct task_id task, const struct mapping *mapping);

/* Whether that range still maps that file. False also if it cannot tell. */
bool mapped_file_is_unchanged(struct address_space *space, struct task_id task,
                              const struct mapping *mapping);
