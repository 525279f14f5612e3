/* What analysis of a function's machine code adds to its CFI: mainly the distance from sp to the frame
 * pointer. */
#pragma once

#include "cursor.h"

/* Steps by the function's machine code, whatever its CFI says. */
enum trace_end cursor_step_by_analysis(struct unwind_cursor *cursor, const struct site *site);

/* Works out the frame pointer of a thread that was read asleep, from the code of the function. */
bool cursor_recover_fp(struct unwind_cursor *cursor, struct site *site);

/* On Arm the frame record may be anywhere in a frame, so following it gives only a bound for the caller's
 * sp. This works sp out from the caller's own frame pointer, or marks it unknown. */
void cursor_correct_sp(struct unwind_cursor *cursor, struct site *site);
