/* Tells which kind of pthread object a futex belongs to, and who holds it. */
#pragma once

#include "hstack/wait/wait.h"

/* Fills kind, address, object, timed and owner. Leaves the wait as it is if the call is no futex wait. */
void futex_explain(struct wait *wait, struct code_map *map, const struct snapshot *snapshot,
                   const struct trace *trace, struct thread_finder *finder);
