/* Which kernel a perf.data was recorded on, and where its symbols are. */
#pragma once

#include "hstack/perf/perf_file.h"

struct recorded_kernel {
    const struct perf_facts *facts;
    uint64_t saved_at;
    struct mapping text; /* its path ends with a symbol's name, and its offset is that symbol's address */
};

/* Keeps the mapping if it is that of the kernel itself, and not of a module. */
void recorded_kernel_add(struct recorded_kernel *kernel, const struct mapping *mapping);

/* Whether this machine runs the same build. */
bool recorded_kernel_is_running(const struct recorded_kernel *kernel);

struct kernel_symbols {
    int fd; /* a kallsyms file of the same build, or -1 */
    int64_t shift;
    bool covers_modules; /* only within one boot, as modules move */
};

struct kernel_symbols recorded_kernel_symbols(const struct recorded_kernel *kernel);
