/* One snapshot of each thread of a process, in detail. */
#pragma once

#include "thread_reader.h"

void single_take(struct thread_reader *reader, struct live_process *process);
