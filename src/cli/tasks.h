/* What --tasks, and the summary of tasks, ask of a source and of a format. */
#pragma once

#include "options.h"

enum tasks_wanted tasks_wanted_by(const struct options *options);

/* For a format that knows only threads, adds each task as a snapshot of a thread that is named for its kind.
 */
void tasks_prepare_view(struct profile *profile, const struct options *options);
