/* Ranges of addresses that may overlap, for lookup by address. All zeros is an empty table. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    union {
        const char *name;
        uint64_t offset;
    };
    unsigned rank;
    bool is_weak;
};

typedef VECTOR(struct range) range_list;

struct range_table {
    /* Where ranges overlap: positive if `a` wins. With 0, or without this function, the later one wins. */
    int (*compare)(const struct range *a, const struct range *b);

    range_list ranges;
    VECTOR(struct range_piece) pieces;
    size_t cut_count; /* the pieces stand for this many of the ranges */
    size_t scanned;   /* ranges, since the pieces were cut */
    VECTOR(struct range_reach) reaches;

    /* The threads of a pool ask for the same few addresses, which are not worth a sort. */
    struct range_answer {
        uint64_t address;
        size_t range_count; /* of the table at that time */
        const struct range *range;
    } answers[32];
};

/* An empty range is left out. */
void range_table_add(struct range_table *table, struct range range);

/* The winner among the ranges that cover `address`, or NULL. Valid until the next addition. */
const struct range *range_table_find(struct range_table *table, uint64_t address);

/* Appends the ranges that cover `address`: the winner, and then the latest first. Among thousands that
 * overlap, it misses some. */
void range_table_find_all(struct range_table *table, uint64_t address, range_list *found);

/* The winner's name, interned, and its start; or NULL. */
const char *range_table_find_name(struct range_table *table, uint64_t address, uint64_t *start);

void range_table_clear(struct range_table *table);

/* For VECTOR_SORT of a range_list. */
int range_compare_starts(const void *a, const void *b);

/* A `compare` for symbols: the higher rank, then the innermost, then the public name of the aliases. */
int range_compare_symbols(const struct range *a, const struct range *b);
