/* Finds the frames of a big stack without a stop. */
#pragma once

#include "hstack/capture/stack_copy.h"
#include "hstack/symbolize/code_map.h"

/* As stack_copy, but of a big stack it copies only the pages that the unwinder asks for. The caller checks
 * afterwards that the thread has not run. */
void sleeping_stack_copy(struct code_map *map, pid_t tid, const struct stack_plan *plan,
                         struct address_span stack, uint8_t *buffer, struct snapshot *snapshot);

/* Sets the known frames of a plan that has just been widened for `snapshot`. The thread may have run on, so
 * they only say where the next copy should look. */
void stack_plan_find_frames(struct code_map *map, pid_t tid, struct stack_plan *plan,
                            const struct snapshot *snapshot);
