/* From a live thread's snapshot to its trace. */
#pragma once

#include "reader.h"

/* Taking a snapshot again, with a wider copy or newer maps, is given up after this many tries. */
enum { MOST_ATTEMPTS = 6 };

/* Unwinds into the reader's walk. False if another snapshot would do better; the walk is usable all the same.
 */
bool study(struct reader *reader, struct watched_thread *thread, const struct snapshot *snapshot);

/* Makes that walk the thread's trace. */
void settle(struct reader *reader, struct watched_thread *thread, const struct snapshot *snapshot);

/* Stops the thread and studies it, until the copy will do. The caller settles on the snapshot. Without
 * `asleep_in`, a thread that is not running is left alone. */
enum reading study_stopped(struct reader *reader, struct watched_thread *thread,
                           const struct system_call *asleep_in, const struct snapshot **snapshot);
