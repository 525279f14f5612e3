/* The output of --list-events: the events that work on this machine, by family. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdio.h>

struct listed_event {
    const char *name;
    const char *alias, *description; /* or NULL */
    bool user_only, from_procfs;
};

struct listed_family {
    const char *key, *title;
    VECTOR(struct listed_event) events;
    const char *unavailable; /* why the first event that failed did so; or NULL */
};

struct event_list {
    VECTOR(struct listed_family) families;
};

void event_list_write_text(FILE *out, const struct event_list *list);
void event_list_write_json(FILE *out, const struct event_list *list);
