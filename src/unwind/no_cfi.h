/* Steps to the caller from code that has no CFI. Each gives TRACE_COMPLETE if it has moved the cursor. */
#pragma once

#include "cursor.h"

enum trace_end cursor_step_plt_stub(struct unwind_cursor *cursor);
enum trace_end cursor_step_without_cfi(struct unwind_cursor *cursor, struct site *site);
