/* One snapshot of every thread of a process, in detail. */
#pragma once

#include "reader.h"

void single_take(struct reader *reader, struct watched_process *process);
