/* Whether a caller's frame and a callee's belong together, for frames that were not copied at one moment. */
#pragma once

#include "hstack/elf/image.h"
#include "hstack/model/trace.h"

/* Whether a call of the function at `target` in `image` can leave a frame at `callee`: it is that function,
 * or it may jump there. */
bool call_may_reach(struct image *image, uint64_t target, const struct site *callee);

/* False if `caller` has made a direct call that cannot have led to `callee`. */
bool call_fits(const struct site *caller, const struct site *callee);
