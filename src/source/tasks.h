/* Asks a process's runtime for what it keeps on no thread. */
#pragma once

#include "hstack/symbolize/code_map.h"

/* Adds as many of them to the profile as its `tasks_wanted` says. */
void tasks_read(struct code_map *map, struct process *process);
