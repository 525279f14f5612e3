/* Copies the stack of a sleeping thread. */
#pragma once

#include "hstack/capture/stack_copy.h"
#include "hstack/symbolize/code_map.h"

/* As stack_copy, but of a big stack it copies only the pages that the unwinder asks for. The caller checks
 * afterwards that the thread has not run. */
void sleeping_stack_copy(struct code_map *map, pid_t tid, const struct stack_plan *plan,
                         struct address_span stack, uint8_t *buffer, struct snapshot *snapshot);
