/* The instructions of the function around an address. */
#pragma once

#include "hstack/model/code.h"

struct listed_instruction {
    uint64_t address;
    size_t size;
    const char *text; /* interned or static */
};

struct listing {
    VECTOR(struct listed_instruction) instructions;
    uint64_t end;        /* of the function; 0 if unknown */
    const char *problem; /* interned or static: why instructions are missing; or NULL */
};

struct listing listing_around(const struct site *site);
void listing_free(struct listing *listing);
