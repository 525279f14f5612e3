#include "perf_order.h"

#include "hstack/base/cleanup.h"

/* For files without rounds. It is twice what perf's rings on 256 CPUs hold. */
#define BYTE_LIMIT (UINT64_C(256) << 20)

enum { CACHE_LINE = 64, PREFETCHED = 4096 };

static int compare_records(const void *left, const void *right)
{
    const struct held_record *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

static void release_until(struct perf_order *order, uint64_t time)
{
    VECTOR_SORT(&order->held, compare_records);
    while (order->ready < order->held.count && order->held.items[order->ready].time <= time)
        order->ready++;
}

void perf_order_add(struct perf_order *order, struct held_record held)
{
    held.sequence = order->sequence++;
    held.size = held.record->size;
    VECTOR_PUSH(&order->held, held);
    order->newest = MAX(order->newest, held.time);
    if (held.block->pool->bytes_in_use + 2 * order->held.count * sizeof held > BYTE_LIMIT) {
        VECTOR_SORT(&order->held, compare_records);
        order->ready = (order->held.count + 1) / 2;
    }
}

void perf_order_end_round(struct perf_order *order)
{
    release_until(order, order->newest_of_last_round);
    order->newest_of_last_round = order->newest;
}

void perf_order_end(struct perf_order *order)
{
    release_until(order, UINT64_MAX);
}

/* It has left the nearest caches while it waited, and a walk of its stack would wait for each line in turn.
 * gcc drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch(const struct held_record *held)
{
    const char *bytes = (const char *)held->record;
    for (size_t at = 0; at < MIN(held->size, PREFETCHED); at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + held->size - 1);
}

const struct held_record *perf_order_take(struct perf_order *order)
{
    if (order->given)
        perf_block_release(TAKE(order->held.items[order->given - 1].block));
    if (order->given + 1 < order->ready)
        prefetch(&order->held.items[order->given + 1]);
    if (order->given < order->ready)
        return &order->held.items[order->given++];
    if (order->ready) {
        order->held.count -= order->ready;
        memmove(order->held.items, order->held.items + order->ready,
                order->held.count * sizeof(struct held_record));
        order->given = order->ready = 0;
    }
    return NULL;
}

void perf_order_free(struct perf_order *order)
{
    VECTOR_FOR_EACH (held, &order->held)
        perf_block_release(held->block);
    VECTOR_FREE(&order->held);
}
