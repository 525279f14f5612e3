/* Finds the range that covers an address: by binary search, and by a scan of those added since the last sort.
 */
#include "hstack/elf/range_table.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/hash_index.h"
#include "hstack/base/search.h"
#include "hstack/base/text.h"

/* A sort costs about as much as this many scans, and a single snapshot seldom needs more. */
enum { SCANS_BEFORE_SORTING = 64, MOST_OVERLAPS = 4096 };

/* From `start` to the next piece, one range wins, or none covers. */
struct range_piece {
    uint64_t start;
    size_t number; /* of the range, plus 1; or 0 */
};

/* Sorted by start. */
struct range_reach {
    struct range_piece piece;
    uint64_t furthest_end; /* of this range and all before it */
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
    size_t count = table->cut_count = table->ranges.count;
    table->pieces.count = table->scanned = 0;
    AUTO_FREE struct range_piece *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct range_piece){table->ranges.items[i].start, i + 1};
    qsort(sorted, count, sizeof *sorted, compare_pieces);

    AUTO_FREE const struct range **items = xcalloc(count, sizeof *items);
    struct range_heap begun = {table, items};
    for (size_t next = 0; next < count || begun.count;) {
        uint64_t at =
            MIN(next < count ? sorted[next].start : UINT64_MAX, begun.count ? items[0]->end : UINT64_MAX);
        while (begun.count && items[0]->end <= at)
            heap_pop(&begun);
        while (next < count && sorted[next].start == at)
            heap_push(&begun, &table->ranges.items[sorted[next++].number - 1]);
        VECTOR_PUSH(&table->pieces,
                    (struct range_piece){at, begun.count ? items[0] - table->ranges.items + 1 : 0});
    }
}

static const struct range *search(struct range_table *table, uint64_t address)
{
    const struct range *ranges = table->ranges.items;
    table->scanned += table->ranges.count - table->cut_count;
    if (table->scanned > SCANS_BEFORE_SORTING * table->ranges.count)
        cut_into_pieces(table);
    size_t after = SEARCH_FIRST(table->pieces.count, i, table->pieces.items[i].start > address);
    size_t number = after ? table->pieces.items[after - 1].number : 0;
    const struct range *best = number ? &ranges[number - 1] : NULL;
    for (size_t i = table->cut_count; i < table->ranges.count; i++)
        if (address - ranges[i].start < ranges[i].end - ranges[i].start &&
            (!best || wins(table, &ranges[i], best)))
            best = &ranges[i];
    return best;
}

const struct range *range_table_find(struct range_table *table, uint64_t address)
{
    struct range_answer *answer = &table->answers[(hash_mix(0, address) >> 32) % ARRAY_SIZE(table->answers)];
    if (answer->address != address || answer->range_count != table->ranges.count)
        *answer = (struct range_answer){address, table->ranges.count, search(table, address)};
    return answer->range;
}

static void sort_reaches(struct range_table *table)
{
    for (size_t i = table->reaches.count; i < table->ranges.count; i++)
        VECTOR_PUSH(&table->reaches, (struct range_reach){{table->ranges.items[i].start, i + 1}});
    VECTOR_SORT(&table->reaches, compare_pieces);
    uint64_t furthest = 0;
    VECTOR_FOR_EACH (reach, &table->reaches)
        reach->furthest_end = furthest = MAX(furthest, table->ranges.items[reach->piece.number - 1].end);
}

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE(*(const size_t *)b, *(const size_t *)a);
}

void range_table_find_all(struct range_table *table, uint64_t address, range_list *found)
{
    enum { MOST_UNSORTED = 1024 };
    const struct range *ranges = table->ranges.items, *winner = range_table_find(table, address);
    if (!winner)
        return;
    if (table->ranges.count - table->reaches.count > MOST_UNSORTED)
        sort_reaches(table);
    VECTOR(size_t) indexes = {0};
    for (size_t i = table->reaches.count; i < table->ranges.count; i++)
        if (ranges[i].start <= address && address < ranges[i].end)
            VECTOR_PUSH(&indexes, i);
    const struct range_reach *reaches = table->reaches.items;
    size_t after = SEARCH_FIRST(table->reaches.count, i, reaches[i].piece.start > address);
    for (size_t i = after; i-- > 0 && reaches[i].furthest_end > address && after - i <= MOST_OVERLAPS;)
        if (address < ranges[reaches[i].piece.number - 1].end)
            VECTOR_PUSH(&indexes, reaches[i].piece.number - 1);
    VECTOR_SORT(&indexes, compare_latest_first);
    VECTOR_PUSH(found, *winner);
    VECTOR_FOR_EACH (index, &indexes)
        if (&ranges[*index] != winner)
            VECTOR_PUSH(found, ranges[*index]);
    VECTOR_FREE(&indexes);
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
    VECTOR_FREE(&table->reaches);
    table->cut_count = table->scanned = 0;
    memset(table->answers, 0, sizeof table->answers);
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
