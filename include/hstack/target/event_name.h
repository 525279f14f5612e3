/* From perf's name for an event to what perf_event_open needs. */
#pragma once

#include "hstack/base/error.h"

#include <linux/perf_event.h>

/* Fills the type, the config and the exclude bits. An unknown name gives EINVAL, with the nearest names. */
struct error *event_name_parse(const char *name, struct perf_event_attr *attributes);

/* Why perf_event_open refused the event with errno `code`, and the way out. Interned. */
const char *event_explain_refusal(const struct perf_event_attr *attributes, int code);
