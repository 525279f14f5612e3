/* A source that takes no samples, for a command of which only the totals are wanted. */
#pragma once

#include "hstack/model/profile.h"
#include "hstack/source/source.h"

/* Adds the process `pid`, a child of the caller, and its main thread. The source finishes when the child
 * ends. */
struct source *unsampled_command_open(struct profile *profile, pid_t pid);
