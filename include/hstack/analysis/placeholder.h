/* The frames that stand for what a stack lacks: [incomplete] and [unsampled]. */
#pragma once

#include "hstack/model/trace.h"

/* The call to show beyond the outermost one; NULL for a complete stack that has calls. A placeholder has no
 * site, its function is its label, and it lasts for the whole program. */
const struct call *call_list_placeholder(const struct call_list *calls);

/* Whether this is the placeholder for CPU time that no snapshot placed. */
bool call_is_unsampled(const struct call *call);
