/* The known names that are nearest to a mistyped one. */
#pragma once

#include <stddef.h>

enum { NEAREST_COUNT = 3 };

/* Set `wanted`, and leave the rest zero. */
struct nearest {
    const char *wanted;
    size_t count;
    struct {
        const char *name; /* interned */
        size_t distance;
    } best[NEAREST_COUNT];
};

/* Keeps the name if it is a few edits from the wanted one, or contains it. Case is ignored. */
void nearest_offer(struct nearest *nearest, const char *name);

/* "a, b or c" in a new string, the nearest first; NULL if none was near. */
char *nearest_list(const struct nearest *nearest);
