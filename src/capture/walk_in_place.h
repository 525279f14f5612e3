/* Finds the frames of a thread that is in a ptrace stop, without copying its stack. */
#pragma once

#include "hstack/capture/stack_pieces.h"

/* Adds the pieces around each frame. False if the unwinder is likely to need more than those. */
bool walk_in_place(struct stack_pieces *pieces, const struct mapping_spans *mappings);
