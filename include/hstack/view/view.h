/* The options that choose what a view shows. */
#pragma once

#include "hstack/analysis/filter.h"
#include "hstack/analysis/source_text.h"

#include <stdio.h>

enum sort_key { SORT_COMM, SORT_PID, SORT_THREAD, SORT_DSO, SORT_SYMBOL, SORT_LINE, SORT_KEY_COUNT };

struct view_options {
    enum state_filter states;
    bool group, lines;
    bool tasks;     /* --tasks */
    bool as_gstack; /* the program was called as gstack or pstack */
    bool threads, tree, callers, stalls;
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
