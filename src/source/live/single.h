/* One snapshot of each thread of a process, in detail. */
#pragma once

#include "peers.h"

void single_take(struct thread_reader *reader, struct peer_finder *peers, struct live_process *process);
