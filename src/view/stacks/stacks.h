/* The other two ways to write the `stacks` text: grouped, and while the run goes on. */
#pragma once

#include "hstack/view/format.h"

extern const struct format grouped_stacks_format;

struct error *stacks_stream_open(FILE *out, struct profile *profile, const struct view_options *options,
                                 struct view_stream **opened);
