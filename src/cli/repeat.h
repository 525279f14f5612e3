/* -r: runs the command several times, and writes the mean and spread of its totals. */
#pragma once

#include "options.h"

/* Returns the exit status: that of the last run that failed. */
int repeat_command(const struct options *options, FILE *out, const struct view_options *view);
