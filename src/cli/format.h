/* The formats of -f and -o. */
#pragma once

#include "hstack/counters/usage_monitor.h"
#include "hstack/view/view.h"

struct format {
    const char *name;
    const char *extension;
    view_writer *write; /* NULL for a recording */
    bool needs_samples;
    bool is_binary;
    enum counters_shown counters;
};

enum format_id {
    FORMAT_STACKS,
    FORMAT_REPORT,
    FORMAT_FOLDED,
    FORMAT_SPEEDSCOPE,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_SVG,
    FORMAT_PPROF,
    FORMAT_PERF_SCRIPT,
    FORMAT_RECORDING,
    FORMAT_COUNT
};

extern const struct format formats[FORMAT_COUNT];

struct error *format_by_name(const char *name, const struct format **format);

/* NULL for an extension that names none. */
const struct format *format_by_extension(const char *path);
