/* Finds the range that covers an address: by a linear scan at first, and later by binary search. */
#include "hstack/elf/range_table.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"
#include "hstack/base/text.h"

/* A sort costs about as much as this many scans, and a single snapshot seldom needs more. */
enum { SCANS_BEFORE_SORTING = 64 };

/* From `start` to the next piece, one range wins, or none covers. */
struct range_piece {
    uint64_t start;
    const struct range *range;
};

struct range_heap {
    const struct range_table *table;
    const struct range **items;
    size_t count;
};

void range_table_add(struct range_table *table, struct range range)
{
    if (range.start >= range.end)
        return;
    VECTOR_PUSH(&table->ranges, range);
    table->pieces.count = 0;
    table->scans = 0;
}

static bool wins(const struct range_table *table, const struct range *a, const struct range *b)
{
    int order = table->compare ? table->compare(a, b) : 0;
    return order ? order > 0 : a > b;
}

static void heap_push(struct range_heap *heap, const struct range *range)
{
    size_t at = heap->count++;
    for (; at && wins(heap->table, range, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = range;
}

static void heap_pop(struct range_heap *heap)
{
    const struct range *last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && wins(heap->table, heap->items[child + 1], heap->items[child]);
        if (!wins(heap->table, heap->items[child], last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
}

static int compare_pieces(const void *a, const void *b)
{
    return COMPARE(((const struct range_piece *)a)->start, ((const struct range_piece *)b)->start);
}

/* Sweeps upwards, with the ranges that have begun in a heap. The winner changes only where one begins or
 * where the winner ends. */
static void cut_into_pieces(struct range_table *table)
{
    size_t count = table->ranges.count;
    AUTO_FREE struct range_piece *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct range_piece){table->ranges.items[i].start, &table->ranges.items[i]};
    qsort(sorted, count, sizeof *sorted, compare_pieces);

    AUTO_FREE const struct range **items = xcalloc(count, sizeof *items);
    struct range_heap begun = {table, items};
    for (size_t next = 0; next < count || begun.count;) {
        uint64_t at =
            MIN(next < count ? sorted[next].start : UINT64_MAX, begun.count ? items[0]->end : UINT64_MAX);
        while (begun.count && items[0]->end <= at)
            heap_pop(&begun);
        while (next < count && sorted[next].start == at)
            heap_push(&begun, sorted[next++].range);
        VECTOR_PUSH(&table->pieces, (struct range_piece){at, begun.count ? items[0] : NULL});
    }
}

static const struct range *scan(const struct range_table *table, uint64_t address)
{
    const struct range *best = NULL;
    VECTOR_FOR_EACH (range, &table->ranges)
        if (address - range->start < range->end - range->start && (!best || wins(table, range, best)))
            best = range;
    return best;
}

const struct range *range_table_find(struct range_table *table, uint64_t address)
{
    if (table->pieces.count == 0) {
        if (table->ranges.count == 0 || table->scans++ < SCANS_BEFORE_SORTING)
            return scan(table, address);
        cut_into_pieces(table);
    }
    size_t after = SEARCH_FIRST(table->pieces.count, i, table->pieces.items[i].start > address);
    return after ? table->pieces.items[after - 1].range : NULL;
}

const char *range_table_find_name(struct range_table *table, uint64_t address, uint64_t *start)
{
    const struct range *range = range_table_find(table, address);
    if (!range)
        return NULL;
    *start = range->start;
    return text_intern(range->name);
}

void range_table_clear(struct range_table *table)
{
    VECTOR_FREE(&table->ranges);
    VECTOR_FREE(&table->pieces);
    table->scans = 0;
}

int range_compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

/* `free@@GLIBC_2.2.5` is a default version. `cfree@GLIBC_2.2.5` is kept only for old programs. */
static bool is_old_version(const char *name)
{
    const char *version = strchr(name, '@');
    return version && version[1] != '@';
}

int range_compare_symbols(const struct range *a, const struct range *b)
{
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->end != b->end)
        return COMPARE(b->end, a->end);
    if (is_old_version(a->name) != is_old_version(b->name))
        return is_old_version(b->name) ? 1 : -1;
    if (strspn(a->name, "_") != strspn(b->name, "_"))
        return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    if (a->is_weak != b->is_weak) /* as `rindex` is, beside `strrchr` */
        return b->is_weak ? 1 : -1;
    int shorter = COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return shorter ? shorter : strcmp(b->name, a->name);
}
