/* Steps out of generated code whose start is known, from a perf map or a jitdump file. */
#pragma once

#include "cursor.h"

/* TRACE_NO_UNWIND_INFO if its instructions do not lead to a caller, or if the frame pointer will do. */
enum trace_end cursor_step_listed_code(struct unwind_cursor *cursor, struct site *site);
