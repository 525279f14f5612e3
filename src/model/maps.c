/* Keeps the sorted mappings of an address space, and compares build ids. */
#include "hstack/model/maps.h"

#include "hstack/base/search.h"
#include "hstack/base/text.h"

#include <stdio.h>

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text result = {""};
    for (size_t i = 0; i < id->size; i++)
        snprintf(result.text + 2 * i, 3, "%02x", id->bytes[i]);
    return result;
}

void mapping_set_path(struct mapping *mapping, const char *kernel_path)
{
    static const char mark[] = " (deleted)";
    mapping->deleted = text_ends_with(kernel_path, mark);
    mapping->path =
        text_intern_length(kernel_path, strlen(kernel_path) - (mapping->deleted ? strlen(mark) : 0));
}

static size_t first_ending_after(const struct maps *maps, uint64_t address)
{
    return SEARCH_FIRST(maps->list.count, i, maps->list.items[i].end > address);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t index = first_ending_after(maps, address);
    return index < maps->list.count && maps->list.items[index].start <= address ? &maps->list.items[index]
                                                                                : NULL;
}

void maps_insert(struct maps *maps, const struct mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    size_t first = first_ending_after(maps, mapping->start), after = first;
    while (after < maps->list.count && maps->list.items[after].start < mapping->end)
        after++;

    struct mapping pieces[3];
    size_t count = 0;
    if (first < after && maps->list.items[first].start < mapping->start) {
        pieces[count] = maps->list.items[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < after && maps->list.items[after - 1].end > mapping->end) {
        pieces[count] = maps->list.items[after - 1];
        pieces[count].offset += mapping->end - pieces[count].start;
        pieces[count++].start = mapping->end;
    }

    size_t later = maps->list.count - after, total = first + count + later;
    while (maps->list.count < total)
        VECTOR_PUSH(&maps->list, (struct mapping){0});
    memmove(maps->list.items + first + count, maps->list.items + after, later * sizeof *pieces);
    memcpy(maps->list.items + first, pieces, count * sizeof *pieces);
    maps->list.count = total;
}

void maps_free(struct maps *maps)
{
    VECTOR_FREE(&maps->list);
}
