/* Resolves a profile's sites on a second thread while the first goes on filling it. site_resolve later
 * handles any site that it skips. */
#pragma once

#include "hstack/model/profile.h"

struct symbolizer_thread;

/* NULL if the thread cannot be created. */
struct symbolizer_thread *symbolizer_thread_start(struct profile *profile);

/* Queues the sites that are new since the last call. */
void symbolizer_thread_submit(struct symbolizer_thread *symbolizer);

/* Waits for the thread, moves its results to the profile's sites, and frees `symbolizer`. */
void symbolizer_thread_finish(struct symbolizer_thread *symbolizer);
