/* A stack is shown as far as its outermost `main`. */
#pragma once

#include "hstack/model/trace.h"

/* How many of the trace's frames that is, and how the stack ends there. */
size_t trace_depth_to_main(const struct trace *trace, enum trace_end *end);
