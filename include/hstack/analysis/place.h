/* Places in the code, and which place of a stack is the program's own. */
#pragma once

#include "hstack/analysis/placeholder.h"

/* Equal for the calls of one line of one function; where lines are unknown, for those of one function. */
struct place {
    const char *module, *function, *path;
    uint64_t number; /* the line; in code without a name, the start of the function */
};

struct place call_place(const struct call *call);

/* Equal for all calls of one function. */
struct place call_function_place(const struct call *call);

/* Breaks ties, so that the order of rows never depends on the order of samples. */
int call_order(const struct call *a, const struct call *b);

/* Whether it is in the kernel, a system library or one of their inlined headers. It must have a site. */
bool call_is_system(const struct call *call);

/* The innermost call outside the kernel, system libraries and their inlined headers. If the stack has no
 * other code, its innermost call outside the kernel; if it is empty, its placeholder. */
const struct call *call_list_own_call(const struct call_list *calls);
