/* From perf's name for an event to what perf_event_open needs. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/vector.h"

#include <linux/perf_event.h>
#include <stdbool.h>

/* Fills the size, the type, the config and the exclude bits. An unknown name gives EINVAL, with the nearest
 * names. Any other code means that the name may be right, but cannot be looked up here. */
struct error *event_name_parse(const char *name, struct perf_event_attr *attributes);

/* Why perf_event_open refused the event with errno `code`, and the way out. Interned. */
const char *event_explain_error(const struct perf_event_attr *attributes, int code);

/* With exclude_kernel such an event opens, and counts nothing. */
bool event_needs_kernel(const struct perf_event_attr *attributes);

/* Whether it counts nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attributes);

enum event_family {
    EVENT_HARDWARE,
    EVENT_CACHE,
    EVENT_SOFTWARE,
    EVENT_CPU_OWN,
    EVENT_TRACEPOINT,
    EVENT_FAMILIES
};

/* Texts are interned. */
struct event_name {
    const char *name;
    const char *alias;       /* or NULL */
    const char *description; /* or NULL */
};

struct event_names {
    VECTOR(struct event_name) list;
};

/* Appends the names of a family, whether or not they can be counted. The error says why there are none. */
struct error *event_names_list(enum event_family family, struct event_names *names);
