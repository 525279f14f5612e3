/* Where to look for debug files, in addition to the standard paths. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>

struct debug_search {
    VECTOR(const char *) folders;
    bool debuginfod;
};
