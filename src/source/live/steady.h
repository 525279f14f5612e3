/* At high rates, arming a timer for each tick costs a thread more than the shots do. One that has had a CPU
 * at every tick for a while gets a timer that repeats by itself, and each tick takes one of its recent shots.
 */
#pragma once

#include "tick.h"

/* Counts this tick's snapshot of a thread that is awake. False if it is not steady, or no longer. */
bool steady_sample(struct ticker *ticker, struct watched_thread *thread);

void steady_end(struct watched_thread *thread);
