/* The software events that procfs counts too, which covers the time without a perf counter. */
#pragma once

#include "hstack/model/usage.h"

#include <linux/perf_event.h>

typedef uint64_t procfs_fallback(const struct usage *usage);

/* NULL for an event that procfs does not count. */
procfs_fallback *event_procfs_fallback(const struct perf_event_attr *attributes);
