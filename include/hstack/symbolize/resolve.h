/* From addresses to names and lines. Each site and each trace is worked out once. */
#pragma once

#include "hstack/model/trace.h"

/* Fills the site's locations and function_start, unless they are there. */
void site_resolve(struct site *site);

/* Inlined calls become calls of their own, and the list ends at main. The trace owns the result. */
const struct call_list *trace_calls(const struct trace *trace);

/* A symbol's name as locations have it: demangled, with no parameters and no spaces. Interned. */
const char *symbol_display_name(const char *raw_name);
