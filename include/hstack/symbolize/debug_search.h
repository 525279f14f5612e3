/* Where to look for names, in addition to the standard paths of debug files. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>

struct debug_search {
    VECTOR(const char *) folders;
    bool debuginfod;
    bool native_only; /* --native: no language's runtime is asked for its frames */
};
