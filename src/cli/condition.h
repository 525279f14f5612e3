/* The conditions of --when, and the options of a watch. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/vector.h"

#include <stdbool.h>

enum condition_kind { WHEN_STALL, WHEN_CPU, WHEN_DEADLOCK, CONDITION_KIND_COUNT };

struct condition {
    const char *text; /* as it was typed; NULL if it was not given */
    uint64_t length;  /* of a stall */
    double percent;   /* of one CPU */
};

struct watch_options {
    bool is_wanted;
    struct condition conditions[CONDITION_KIND_COUNT]; /* of two of one kind, the one that holds first */
    uint64_t before, after;
    uint64_t captures;        /* 0 for no limit */
    const char *other_option; /* one that needs --when, or NULL */
};

struct error *condition_add(struct watch_options *watch, const char *text);

struct options;

/* Refuses what a watch cannot do, and chooses an interval that its conditions can be seen at. */
struct error *watch_options_check(struct options *options);
