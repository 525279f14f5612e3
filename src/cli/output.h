/* Where the result goes. A file is written under a temporary name, and renamed later. */
#pragma once

#include "hstack/base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct output {
    const char *name; /* as the user gave it; NULL for a standard stream */
    FILE *stream;
    char *path;       /* with links resolved; NULL for a device or a pipe, which is written directly */
    char *temporary;  /* while it exists */
    int reader;       /* of the temporary file, or -1 */
    bool existed;     /* when it was checked */
    bool keeps_inode; /* the earlier file has links, an ACL or an owner that a rename would lose */
};

/* Checks that `name` can be written, and leaves nothing behind. Without a name, the output is `standard`. */
struct error *output_open(struct output *output, const char *name, FILE *standard);

/* Opens `stream`, unless it is open. */
struct error *output_begin(struct output *output);

/* Renames the file now, and keeps an earlier one as FILE.old. */
struct error *output_publish(struct output *output);

/* Only after output_open. If `is_complete`, and all was written, the file gets its final name. */
struct error *output_close(struct output *output, bool is_complete);
