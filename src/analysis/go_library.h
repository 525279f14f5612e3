/* Go's standard library is linked into the program's own file. */
#pragma once

#include <stdbool.h>

/* Whether this function, from the Go or assembly file at `path`, belongs to that library. */
bool is_go_library(const char *function, const char *path);
