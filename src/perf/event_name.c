/* Parses an event's name, and explains the errors of perf_event_open. */
#include "event_sources.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/base/nearest.h"
#include "hstack/base/text.h"
#include "pmu.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

/* The name without its ":u" or ":k", in a new string. perf's ":p" is ignored: it does not change counts. */
static char *strip_modifiers(const char *name, bool *user, bool *kernel)
{
    const char *colon = strrchr(name, ':');
    bool present = colon && colon[1] && !colon[1 + strspn(colon + 1, "ukpP")];
    *user = present && strchr(colon, 'u');
    *kernel = present && strchr(colon, 'k');
    return xstrndup(name, present ? (size_t)(colon - name) : strlen(name));
}

static bool raw_event_find(const char *name, struct perf_event_attr *attributes)
{
    if (name[0] != 'r' || !isxdigit((unsigned char)name[1]))
        return false;
    char *end;
    errno = 0;
    uint64_t code = strtoull(name + 1, &end, 16);
    if (*end || errno)
        return false;
    attributes->type = PERF_TYPE_RAW;
    attributes->config = code;
    return true;
}

struct error *event_names_list(enum event_family family, struct event_names *names)
{
    if (family == EVENT_CPU_OWN)
        return cpu_event_list(names);
    if (family == EVENT_TRACEPOINT)
        return tracepoint_list(names);
    generic_event_list(family, names);
    return NULL;
}

static struct error *unknown_event(const char *name, const char *advice)
{
    struct event_names names = {0};
    for (enum event_family family = 0; family < EVENT_FAMILIES; family++)
        error_free(event_names_list(family, &names));
    struct nearest nearest = {.wanted = name};
    VECTOR_FOR_EACH (known, &names.list) {
        nearest_offer(&nearest, known->name);
        if (known->alias)
            nearest_offer(&nearest, known->alias);
    }
    VECTOR_FREE(&names.list);
    AUTO_FREE char *list = nearest_list(&nearest);
    return list ? error_new(EINVAL, "unknown event \"%s\". Did you mean %s?", name, list)
                : error_new(EINVAL, "unknown event \"%s\". %s", name, advice);
}

static bool has_unknown_modifier(const char *name)
{
    AUTO_FREE char *head = xstrndup(name, strcspn(name, ":"));
    struct perf_event_attr unused;
    return strchr(name, ':') && (generic_event_find(head, &unused) || raw_event_find(head, &unused));
}

static struct error *find_event(const char *name, struct perf_event_attr *attributes)
{
    if (generic_event_find(name, attributes) || raw_event_find(name, attributes))
        return NULL;
    if (has_unknown_modifier(name))
        return error_new(EINVAL, "unknown modifier in the event \"%s\" (use :u or :k)", name);
    if (strchr(name, '/'))
        return pmu_event_find(PMU_FOLDER, name, attributes);

    struct error *tracepoint_error = tracepoint_find(name, attributes);
    if (!tracepoint_error)
        return NULL;
    struct error *cpu_error = cpu_event_find(name, attributes);
    /* Without tracefs, a name like a tracepoint's cannot be told from a wrong one. */
    if (cpu_error && tracepoint_error->code != EINVAL && islower((unsigned char)name[0])) {
        error_free(cpu_error);
        return tracepoint_error;
    }
    error_free(tracepoint_error);
    if (!cpu_error)
        return NULL;
    AUTO_FREE char *advice = cpu_error->code == EINVAL
                                 ? xstrdup("hstack --list-events shows those that work here.")
                                 : text_format("For the CPU's own names: %s", cpu_error->message);
    error_free(cpu_error);
    return unknown_event(name, advice);
}

struct error *event_name_parse(const char *name, struct perf_event_attr *attributes)
{
    bool user, kernel;
    AUTO_FREE char *bare = strip_modifiers(name, &user, &kernel);
    attributes->size = sizeof *attributes;
    struct error *error = find_event(bare, attributes);
    if (!error && user != kernel) {
        attributes->exclude_user = kernel;
        attributes->exclude_kernel = user;
        attributes->exclude_hv = true;
    }
    return error;
}

bool event_needs_kernel(const struct perf_event_attr *attributes)
{
    uint64_t config = attributes->config;
    return attributes->type == PERF_TYPE_TRACEPOINT ||
           (attributes->type == PERF_TYPE_SOFTWARE &&
            (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

bool event_is_clock(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE &&
           (attributes->config == PERF_COUNT_SW_TASK_CLOCK || attributes->config == PERF_COUNT_SW_CPU_CLOCK);
}

static const char *explain_denial(const struct perf_event_attr *attributes)
{
    char text[16];
    file_read_small(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text, sizeof text);
    long level = strtol(text, NULL, 10), needed = attributes->exclude_kernel ? 2 : 1;
    if (geteuid() == 0)
        return "perf_event_open is forbidden here. In a container, add CAP_PERFMON and CAP_SYS_PTRACE.";
    if (level <= needed)
        return "this user may not count that process, or perf_event_open is forbidden here. Run with sudo.";
    AUTO_FREE char *reason =
        text_format("kernel.perf_event_paranoid is %ld, so this user may not count %s. Run "
                    "with sudo, or lower it to %ld.",
                    level, level > 2 ? "events" : "in the kernel", needed);
    return text_intern(reason);
}

static const char *explain_absence(const struct perf_event_attr *attributes)
{
    if (attributes->type == PERF_TYPE_SOFTWARE || attributes->type == PERF_TYPE_TRACEPOINT)
        return "this kernel cannot count that. See hstack --list-events.";
    if (pmu_cores(PMU_FOLDER).count == 0)
        return "this machine has no PMU. If it is a virtual one, turn on its virtual PMU.";
    return "this CPU has no such counter. See hstack --list-events.";
}

static const char *explain(const struct perf_event_attr *attributes, int code)
{
    bool needs_pmu = attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE ||
                     attributes->type == PERF_TYPE_RAW;
    switch (code) {
    case EACCES:
    case EPERM:
        /* The kernel checks permission first, but sudo would not help on a machine without a PMU. */
        return needs_pmu && pmu_cores(PMU_FOLDER).count == 0 ? explain_absence(attributes)
                                                             : explain_denial(attributes);
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EINVAL:
    case EOPNOTSUPP:
        return explain_absence(attributes);
    case ENOSYS:
        return "this kernel has no perf_event_open. Use one built with CONFIG_PERF_EVENTS.";
    case EMFILE:
    case ENFILE:
        return "too few file descriptors. Raise ulimit -Hn, or ask for fewer events or threads.";
    case EBUSY:
        return "another program has exclusive use of the counters. Try again when it has ended.";
    case ESRCH:
        return "the thread ended before a counter could be attached.";
    default:
        return strerror(code);
    }
}

const char *event_explain_error(const struct perf_event_attr *attributes, int code)
{
    return text_intern(explain(attributes, code));
}
