/* Shows a target in the chosen format. */
#pragma once

#include "hstack/analysis/part.h"
#include "options.h"

/* Returns the exit status. */
int show(struct options *options);

/* The same for a part of a run that has its timelines. */
int show_part(struct options *options, const struct profile *whole, struct time_range range);

/* Refuses an output that would garble the terminal, or replace a file that is read. */
struct error *show_check_destination(const struct options *options);
