#include "perf_order.h"

/* For files without rounds. It is twice what perf's rings on 256 CPUs hold. */
#define BYTE_LIMIT (UINT64_C(256) << 20)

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

static uint64_t cost_of(const struct perf_event_header *record)
{
    return record->size + 2 * sizeof(struct held_record);
}

void perf_order_add(struct perf_order *order, const struct perf_event_header *record,
                    struct perf_file_event *event, uint64_t time)
{
    void *copy = memcpy(xmalloc(record->size), record, record->size);
    VECTOR_PUSH(&order->held, (struct held_record){time, order->sequence++, copy, event});
    order->bytes += cost_of(record);
    order->newest = MAX(order->newest, time);
    if (order->bytes > BYTE_LIMIT) {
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

const struct held_record *perf_order_take(struct perf_order *order)
{
    if (order->given) {
        struct held_record *last = &order->held.items[order->given - 1];
        order->bytes -= cost_of(last->record);
        free(last->record);
        last->record = NULL;
    }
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
        free(held->record);
    VECTOR_FREE(&order->held);
}
