/* The flight recorder of --when.
 *
 * A profile, its interned texts and its symbols only grow. So the sampling is done by a child process, the
 * watcher. Once that has grown, a successor starts beside it, and takes over when it has enough history. */
#pragma once

#include "../options.h"

/* Returns the exit status. */
int watch_run(struct options *options);
