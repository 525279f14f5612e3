/* The CPU's own event names, from libpfm4. */
#include "event_sources.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/library.h"
#include "hstack/base/text.h"

#include <errno.h>

#if __has_include(<perfmon/pfmlib_perf_event.h>)
/* Keeps out libpfm4's copy of the kernel's header, which would clash with the original. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

static struct {
    LIBRARY_FUNCTION(pfm_initialize);
    LIBRARY_FUNCTION(pfm_strerror);
    LIBRARY_FUNCTION(pfm_get_os_event_encoding);
    LIBRARY_FUNCTION(pfm_get_pmu_info);
    LIBRARY_FUNCTION(pfm_get_event_info);
    LIBRARY_FUNCTION(pfm_get_event_attr_info);
    LIBRARY_FUNCTION(pfm_get_event_next);
} pfm;

static struct error *load_library(void)
{
    static bool loaded;
    static const struct library_symbol symbols[] = {
        LIBRARY_SYMBOL(pfm, pfm_initialize),
        LIBRARY_SYMBOL(pfm, pfm_strerror),
        LIBRARY_SYMBOL(pfm, pfm_get_os_event_encoding),
        LIBRARY_SYMBOL(pfm, pfm_get_pmu_info),
        LIBRARY_SYMBOL(pfm, pfm_get_event_info),
        LIBRARY_SYMBOL(pfm, pfm_get_event_attr_info),
        LIBRARY_SYMBOL(pfm, pfm_get_event_next),
    };
    if (loaded)
        return NULL;
    struct error *error = library_load("libpfm.so.4", "libpfm4", symbols, ARRAY_SIZE(symbols));
    if (error)
        return error;
    pfm_err_t status = pfm.pfm_initialize();
    loaded = status == PFM_SUCCESS;
    return loaded ? NULL : error_new(ENOENT, "libpfm4 cannot start: %s", pfm.pfm_strerror(status));
}

struct error *cpu_event_find(const char *name, struct perf_event_attr *attributes)
{
    struct error *error = load_library();
    if (error)
        return error;
    /* The library fills its own version of the struct, which may be the longer one. */
    union {
        struct perf_event_attr attributes;
        char room[512];
    } encoded = {.room = {0}};
    pfm_perf_encode_arg_t request = {.attr = &encoded.attributes, .size = sizeof request};
    pfm_err_t status = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (status != PFM_SUCCESS)
        return error_new(EINVAL, "%s", pfm.pfm_strerror(status));
    attributes->type = encoded.attributes.type;
    attributes->config = encoded.attributes.config;
    attributes->config1 = encoded.attributes.config1;
    attributes->config2 = encoded.attributes.config2;
    attributes->exclude_user = encoded.attributes.exclude_user;
    attributes->exclude_kernel = attributes->exclude_hv = encoded.attributes.exclude_kernel;
    return NULL;
}

/* An event with unit masks is listed once for each. */
static void list_event(int index, struct event_names *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    size_t count_before = names->list.count;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm.pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        AUTO_FREE char *name = text_format("%s:%s", event.name, mask.name);
        VECTOR_PUSH(&names->list, (struct event_name){text_intern(name), NULL, text_intern(mask.desc)});
    }
    if (names->list.count == count_before)
        VECTOR_PUSH(&names->list,
                    (struct event_name){text_intern(event.name), NULL, text_intern(event.desc)});
}

struct error *cpu_event_list(struct event_names *names)
{
    struct error *error = load_library();
    if (error)
        return error;
    size_t count_before = names->list.count;
    for (pfm_pmu_t number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm.pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm.pfm_get_event_next(index))
            list_event(index, names);
    }
    return names->list.count > count_before
               ? NULL
               : error_new(ENOENT, "libpfm4 knows no events of this CPU. Use raw codes, such as r01c2.");
}
#else
struct error *cpu_event_list(struct event_names *names)
{
    (void)names;
    return error_new(ENOENT, "hstack was built without libpfm4. Use raw codes, such as r01c2.");
}

struct error *cpu_event_find(const char *name, struct perf_event_attr *attributes)
{
    (void)name, (void)attributes;
    return cpu_event_list(NULL);
}
#endif
