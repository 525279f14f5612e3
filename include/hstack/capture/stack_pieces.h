/* Copies single pages of a big stack into the `pieces` of a snapshot. */
#pragma once

#include "hstack/capture/address_span.h"
#include "hstack/model/snapshot.h"

#include <sys/types.h>

enum {
    PIECE_SIZE = 4096, /* divides every page size, so a piece is readable as a whole or not at all */
    MOST_PIECES = 4096,
};

/* Memory that is touched only as far as it is used. */
struct piece_store {
    struct memory_range list[MOST_PIECES];
    uint8_t bytes[MOST_PIECES][PIECE_SIZE];
};

struct stack_pieces {
    pid_t tid;
    struct snapshot *snapshot;
    struct piece_store *store;
    size_t most_frames; /* beyond so many, copying the whole stack is quicker than finding them */
};

/* Copies what is readable of the span. False if the store is full. */
bool stack_pieces_add(struct stack_pieces *pieces, struct address_span span);

/* The same for the bytes on both sides of a frame's boundary or return address, which hold its saved
 * registers and its arguments. */
bool stack_pieces_add_around(struct stack_pieces *pieces, uint64_t address);
