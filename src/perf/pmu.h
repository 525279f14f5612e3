/* The kernel's event sources, as sysfs describes them. */
#pragma once

#include "hstack/perf/counter.h"

#include <stdint.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* One PMU for each kind of core; none on most virtual machines. */
struct core_pmus {
    size_t count;
    uint32_t types[CORE_KINDS];
};

struct core_pmus pmu_cores(const char *folder);

/* An Arm PMU accepts any common event's code, and counts 0 if it does not implement that event. */
bool pmu_lacks_event(const char *folder, uint32_t type, uint64_t config);

/* perf's "cpu/event=0x3c,umask=1/u" and "msr/tsc/". Gives EINVAL, with what is wrong. */
struct error *pmu_event_find(const char *folder, const char *name, struct perf_event_attr *attributes);
