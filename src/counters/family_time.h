/* The CPU time of a profile's processes and all their descendants, those that were waited for included. */
#pragma once

#include "hstack/model/profile.h"

struct family_time {
    /* They differ if a child was waited for during the reading. */
    uint64_t least_ns, most_ns;
    size_t size;       /* in processes */
    bool has_children; /* or had some */
};

struct family_time family_time_read(const struct profile *profile);
