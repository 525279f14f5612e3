/* Copies single pages of a big stack, and keeps them sorted. */
#include "hstack/capture/stack_pieces.h"

#include "hstack/base/memory.h"
#include "hstack/base/search.h"
#include "hstack/os/process_memory.h"

/* Enough for the registers in a signal frame. */
enum { MARGIN = 1024 };

static bool add_piece(struct stack_pieces *pieces, uint64_t start)
{
    struct memory_range *list = pieces->store->list;
    size_t count = pieces->snapshot->piece_count;
    size_t place = SEARCH_FIRST(count, i, list[i].start >= start);
    if (place < count && list[place].start == start)
        return true;
    if (count == MOST_PIECES)
        return false;

    uint8_t *bytes = pieces->store->bytes[count];
    if (process_memory_read(pieces->tid, start, bytes, PIECE_SIZE) != PIECE_SIZE)
        return true;
    memmove(list + place + 1, list + place, (count - place) * sizeof *list);
    list[place] = (struct memory_range){start, PIECE_SIZE, bytes};
    pieces->snapshot->pieces = list;
    pieces->snapshot->piece_count++;
    return true;
}

bool stack_pieces_add(struct stack_pieces *pieces, struct address_span span)
{
    uint64_t end = MIN(span.end, UINT64_MAX - PIECE_SIZE);
    for (uint64_t start = span.start - span.start % PIECE_SIZE; start < end; start += PIECE_SIZE)
        if (!add_piece(pieces, start))
            return false;
    return true;
}

bool stack_pieces_add_around(struct stack_pieces *pieces, uint64_t address)
{
    return stack_pieces_add(pieces, (struct address_span){address - MARGIN, address + MARGIN});
}
