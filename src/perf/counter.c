/* Opens and reads counting perf events, on every kind of core. */
#include "hstack/perf/counter.h"

#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/perf/perf_event.h"
#include "pmu.h"

#include <errno.h>
#include <unistd.h>

static int open_part(const struct counter_plan *plan, size_t part, struct counter_target target, int group)
{
    struct perf_event_attr attributes = plan->attributes;
    attributes.type = plan->parts[part].type;
    attributes.config = plan->parts[part].config;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = attributes.enable_on_exec = target.from_exec;
    attributes.inherit = target.with_offspring;
    return file_keep_if_room(perf_event_open(&attributes, target.tid, -1, group));
}

/* Adds the part if the kernel accepts it. Otherwise errno says why not. */
static void try_part(struct counter_plan *plan, uint32_t type, uint64_t config)
{
    plan->parts[plan->part_count].type = type;
    plan->parts[plan->part_count].config = config;
    int fd = open_part(plan, plan->part_count, (struct counter_target){.from_exec = true}, -1);
    if (fd >= 0) {
        close(fd);
        plan->part_count++;
    }
}

/* Each kind of core has a PMU of its own, which counts only while the thread runs on such a core. */
static void try_parts(struct counter_plan *plan)
{
    uint32_t type = plan->attributes.type;
    uint64_t config = plan->attributes.config;
    bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    bool is_kernels = type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT;
    struct core_pmus cores = is_kernels ? (struct core_pmus){0} : pmu_cores(PMU_FOLDER);
    bool is_cores = is_generic || type == PERF_TYPE_RAW;
    for (size_t i = 0; cores.count > 1 && i < cores.count; i++) {
        is_cores |= type == cores.types[i];
        /* A raw code is not tried on the others: it would mean something else there. */
        if (is_generic)
            try_part(plan, type, config | (uint64_t)cores.types[i] << PERF_PMU_TYPE_SHIFT);
    }
    if (plan->part_count == 0)
        try_part(plan, type, config);
    plan->misses_cores = is_cores && plan->part_count < cores.count;
}

struct counter_plan counter_plan_make(const struct perf_event_attr *attributes)
{
    struct counter_plan plan = {.attributes = *attributes};
    bool is_clock = event_is_clock(attributes), needs_kernel = event_needs_kernel(attributes);
    if (is_clock && (attributes->exclude_user || attributes->exclude_kernel)) {
        plan.unavailable = text_intern("a clock cannot tell user from system time. See USR and SYS instead.");
        return plan;
    }
    if (needs_kernel && attributes->exclude_kernel) {
        plan.unavailable = text_intern("it happens only in the kernel. Leave out the :u.");
        return plan;
    }

    if (attributes->type >= PERF_TYPE_RAW &&
        pmu_lacks_event(PMU_FOLDER, attributes->type, attributes->config)) {
        plan.unavailable = event_explain_error(attributes, ENOENT);
        return plan;
    }

    try_parts(&plan);
    bool denied = plan.part_count == 0 && (errno == EACCES || errno == EPERM);
    if (denied && !needs_kernel && !attributes->exclude_user && !attributes->exclude_kernel) {
        plan.attributes.exclude_kernel = plan.attributes.exclude_hv = true;
        try_parts(&plan);
        plan.user_only = plan.part_count && !is_clock;
    }
    if (plan.part_count == 0)
        plan.unavailable = event_explain_error(&plan.attributes, errno);
    return plan;
}

bool counter_open(struct counter *counter, const struct counter_plan *plan, struct counter_target target)
{
    bool grouped = target.leader && target.leader->count == plan->part_count;
    for (counter->count = 0; counter->count < plan->part_count; counter->count++) {
        size_t part = counter->count;
        int fd = grouped ? open_part(plan, part, target, target.leader->fds[part]) : -1;
        if (fd < 0)
            fd = open_part(plan, part, target, -1);
        if (fd < 0) {
            int code = errno;
            counter_close(counter);
            errno = code;
            return false;
        }
        counter->fds[part] = fd;
    }
    return true;
}

void counter_close(struct counter *counter)
{
    while (counter->count)
        close(counter->fds[--counter->count]);
}

bool counter_is_spare(const struct counter *counter)
{
    for (size_t i = 0; i < counter->count; i++)
        if (!file_is_spare(counter->fds[i]))
            return false;
    return true;
}

struct event_count counter_combine(const struct counter_reading *parts, size_t count, bool misses_cores)
{
    /* Every part is enabled whenever the thread runs, but only one of them counts at a time. */
    uint64_t value = 0, enabled = 0, running = 0;
    for (size_t i = 0; i < count; i++) {
        value += parts[i].value;
        running += parts[i].running_ns;
        enabled = MAX(enabled, parts[i].enabled_ns);
    }
    if (running >= enabled)
        return (struct event_count){.known = true, .value = value, .coverage = 1};
    if (running == 0)
        return (struct event_count){0};
    double coverage = (double)running / (double)enabled;
    /* What one kind of core counted says nothing of the time spent on another. */
    if (!misses_cores)
        value = (uint64_t)((double)value / coverage + 0.5);
    return (struct event_count){.known = true, .partial = misses_cores, .value = value, .coverage = coverage};
}

struct event_count counter_read(const struct counter *counter, const struct counter_plan *plan)
{
    struct counter_reading parts[CORE_KINDS];
    for (size_t i = 0; i < counter->count; i++)
        if (read(counter->fds[i], &parts[i], sizeof parts[i]) != sizeof parts[i])
            return (struct event_count){0};
    return counter->count ? counter_combine(parts, counter->count, plan->misses_cores)
                          : (struct event_count){0};
}
