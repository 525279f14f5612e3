/* A snapshot and its walk, kept until the thread's portrait is taken. */
#pragma once

#include "hstack/unwind/unwinder.h"

struct sitting {
    struct snapshot snapshot;
    struct walk walk;
    size_t size; /* of all that it holds */
    struct snapshot *clone;
};

struct sitting *sitting_new(const struct snapshot *snapshot, const struct walk *walk);
void sitting_free(struct sitting *sitting);
