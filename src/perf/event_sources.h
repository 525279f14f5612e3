/* Where the names of events come from. A `find` takes a name without modifiers. */
#pragma once

#include "hstack/perf/event_name.h"

/* perf's own names. Gives the event's main name, or NULL. */
const char *generic_event_find(const char *name, struct perf_event_attr *attributes);

/* The interned name of a generic hardware or software event, or NULL. */
const char *generic_event_name(const struct perf_event_attr *attributes);

void generic_event_list(enum event_family family, struct event_names *names);

/* These give EINVAL for a name that they do not know. */
struct error *tracepoint_find(const char *name, struct perf_event_attr *attributes);
struct error *tracepoint_list(struct event_names *names);

struct error *cpu_event_find(const char *name, struct perf_event_attr *attributes);
struct error *cpu_event_list(struct event_names *names);
