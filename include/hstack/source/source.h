/* A live run, which fills a profile bit by bit. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct source {
    /* Works until the time `until`, or until a signal is handled. Sets `finished` when there is no more to
     * do: the count is reached, or every target has ended. */
    struct error *(*advance)(struct source *source, uint64_t until);
    /* Completes the profile, and frees the source. */
    void (*close)(struct source *source);

    bool finished;
    /* Why named targets could not be read. The caller takes these after opening. */
    VECTOR(struct error *) failures;
};
