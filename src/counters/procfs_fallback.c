/* Maps software events to the procfs figures that count the same thing. */
#include "hstack/counters/procfs_fallback.h"

#include "hstack/base/memory.h"

static uint64_t cpu_time(const struct usage *usage)
{
    return usage->cpu_ns;
}

static uint64_t all_faults(const struct usage *usage)
{
    return usage->minor_faults + usage->major_faults;
}

static uint64_t minor_faults(const struct usage *usage)
{
    return usage->minor_faults;
}

static uint64_t major_faults(const struct usage *usage)
{
    return usage->major_faults;
}

static uint64_t switches(const struct usage *usage)
{
    return usage->switches;
}

procfs_fallback *event_procfs_fallback(const struct perf_event_attr *attributes)
{
    static procfs_fallback *const by_config[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = cpu_time,           [PERF_COUNT_SW_TASK_CLOCK] = cpu_time,
        [PERF_COUNT_SW_PAGE_FAULTS] = all_faults,       [PERF_COUNT_SW_CONTEXT_SWITCHES] = switches,
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = minor_faults, [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = major_faults,
    };
    bool is_whole = !attributes->exclude_user && !attributes->exclude_kernel;
    return attributes->type == PERF_TYPE_SOFTWARE && is_whole && attributes->config < ARRAY_SIZE(by_config)
               ? by_config[attributes->config]
               : NULL;
}
