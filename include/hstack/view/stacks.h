/* The `stacks` text of a sampling run, written as the run goes. */
#pragma once

#include "hstack/view/view.h"

struct stacks_stream;

/* Listens to the profile. */
struct stacks_stream *stacks_stream_open(struct profile *profile, FILE *out, enum state_filter states);

/* Writes what is left. */
void stacks_stream_close(struct stacks_stream *stream);
