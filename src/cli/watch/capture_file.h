/* Writes a capture, under a name that no earlier one has. */
#pragma once

#include "../options.h"
#include "hstack/analysis/part.h"

/* An error if the captures cannot be written, or if those of this name fill their share of the disk. */
struct error *capture_file_check(const struct options *options);

/* Prints what it wrote, or why it could not. Nothing is left of a capture that failed. */
bool capture_file_write(const struct options *options, const struct profile *whole, struct time_range range);
