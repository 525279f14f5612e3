/* One interval of a live run as a profile of its own, for -I and --top. */
#pragma once

#include "hstack/model/profile.h"

struct window;

struct window *window_new(const struct profile *whole);
void window_free(struct window *window);

/* What happened since the last call: tallies, usage, counts and run facts are differences. The result shares
 * processes, traces and waits with the whole, and is valid until the next call or until the whole grows.
 * Threads that ended before the interval are left out, so its threads and tallies have ids of their own. */
const struct profile *window_advance(struct window *window);
