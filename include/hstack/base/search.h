/* Binary search for a boundary, over anything that has an index. For an exact match, use bsearch. */
#pragma once

#include <stddef.h>

/* The lowest index below `count` for which `condition`, an expression in `index`, holds; or `count`. Once the
 * condition holds, it must hold for every higher index. */
#define SEARCH_FIRST(count, index, condition) \
    ({ \
        size_t low_ = 0, high_ = (count); \
        while (low_ < high_) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (condition) \
                high_ = (index); \
            else \
                low_ = (index) + 1; \
        } \
        low_; \
    })
