/* What the unwinder knew at one frame. Argument values are read from it. */
#pragma once

#include "hstack/model/registers.h"

struct frame_state {
    struct registers registers; /* only those whose values in this frame are known */
    bool cfa_known;
    uint64_t cfa;
};
