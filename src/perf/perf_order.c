/* Queues records, and releases them in time order. */
#include "perf_order.h"

#include "hstack/base/cleanup.h"

/* Bounds the queue for files without rounds. It is twice what perf's ring buffers on 256 CPUs hold. */
#define BYTE_LIMIT (UINT64_C(256) << 20)

enum { CACHE_LINE = 64, PREFETCHED = 4096 };

static int compare_records(const void *left, const void *right)
{
    const struct queued_record *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

static void release_until(struct perf_order *order, uint64_t time)
{
    VECTOR_SORT(&order->queued, compare_records);
    while (order->ready < order->queued.count && order->queued.items[order->ready].time <= time)
        order->ready++;
}

void perf_order_add(struct perf_order *order, struct queued_record queued)
{
    queued.sequence = order->sequence++;
    queued.size = queued.record->size;
    VECTOR_PUSH(&order->queued, queued);
    order->newest = MAX(order->newest, queued.time);
    if (queued.block->pool->bytes_in_use + 2 * order->queued.count * sizeof queued > BYTE_LIMIT) {
        VECTOR_SORT(&order->queued, compare_records);
        order->ready = (order->queued.count + 1) / 2;
        order->holds_back = false;
    }
}

void perf_order_end_round(struct perf_order *order)
{
    order->in_order_until = order->newest_of_last_round;
    order->newest_of_last_round = order->newest;
    if (!order->holds_back)
        release_until(order, order->in_order_until);
}

void perf_order_stop_holding(struct perf_order *order)
{
    order->holds_back = false;
    release_until(order, order->in_order_until);
}

void perf_order_end(struct perf_order *order)
{
    release_until(order, UINT64_MAX);
}

/* A queued record has left the CPU cache, and unwinding would miss on each line in turn. This must be
 * inlined: gcc drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch(const struct queued_record *queued)
{
    const char *bytes = (const char *)queued->record;
    for (size_t at = 0; at < MIN(queued->size, PREFETCHED); at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + queued->size - 1);
}

const struct queued_record *perf_order_take(struct perf_order *order)
{
    if (order->given)
        perf_block_release(TAKE(order->queued.items[order->given - 1].block));
    if (order->given + 1 < order->ready)
        prefetch(&order->queued.items[order->given + 1]);
    if (order->given < order->ready)
        return &order->queued.items[order->given++];
    if (order->ready) {
        order->queued.count -= order->ready;
        memmove(order->queued.items, order->queued.items + order->ready,
                order->queued.count * sizeof(struct queued_record));
        order->given = order->ready = 0;
    }
    return NULL;
}

void perf_order_free(struct perf_order *order)
{
    VECTOR_FOR_EACH (queued, &order->queued)
        perf_block_release(queued->block);
    VECTOR_FREE(&order->queued);
}
