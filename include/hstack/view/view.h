/* The ways to show a profile. Each writes to `out`, and leaves errors of writing to its caller. */
#pragma once

#include "hstack/analysis/filter.h"
#include "hstack/analysis/source_text.h"

#include <stdio.h>

enum sort_key { SORT_COMM, SORT_PID, SORT_THREAD, SORT_DSO, SORT_SYMBOL, SORT_LINE, SORT_KEY_COUNT };

struct view_options {
    enum state_filter states;
    bool group, lines;
    bool threads, tree, callers;
    enum sort_key sort[SORT_KEY_COUNT];
    size_t sort_count;
    const char *annotate;
    const struct profile *baseline; /* --diff */
    struct source_options source;
    unsigned width; /* of the terminal; 0 if `out` is none */
    bool color;
};

/* Whether the report is the default one, with its table of threads, hot lines and waits. */
bool request_has_overview(const struct view_options *options);

typedef struct error *view_writer(FILE *out, const struct profile *profile,
                                  const struct view_options *options);

view_writer view_grouped_stacks, view_gstack, view_report, view_folded, view_json, view_svg, view_pprof;

/* These need the profile's samples. */
view_writer view_stacks, view_html, view_speedscope, view_perf_script;
