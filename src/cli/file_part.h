/* The part of a saved run that --from and --to choose, and its tables for -I. */
#pragma once

#include "hstack/analysis/part.h"
#include "options.h"

/* Whether the file has to be loaded with its timelines, and cut. */
bool file_part_is_wanted(const struct options *options);

/* An error with EINVAL says why the file has no such part. */
struct error *file_part_range(const struct options *options, const struct profile *whole,
                              struct time_range *range);

void file_part_write_intervals(FILE *out, const struct options *options, const struct view_options *view,
                               const struct profile *whole, struct time_range range);
