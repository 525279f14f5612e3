/* A growing array. All zeros is an empty one. */
#pragma once

#include "hstack/base/memory.h"

#include <stdlib.h>

#define VECTOR(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

/* The value must not point into the vector itself, which may move. */
#define VECTOR_PUSH(vector, ...) \
    ({ \
        __auto_type into_ = (vector); \
        if (into_->count == into_->capacity) { \
            into_->capacity = into_->capacity ? 2 * into_->capacity : 8; \
            into_->items = xrealloc(into_->items, into_->capacity * sizeof *into_->items); \
        } \
        into_->items[into_->count] = (__VA_ARGS__); \
        &into_->items[into_->count++]; \
    })

/* `item` points at each element in turn. */
#define VECTOR_FOR_EACH(item, vector) \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

#define VECTOR_SORT(vector, compare) \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) : (void)0)

#define VECTOR_FREE(vector) \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
