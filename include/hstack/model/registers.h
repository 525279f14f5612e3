/* The general registers of one frame, by their DWARF numbers, and which of them are known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { REGISTER_COUNT = 33 };

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
    uint64_t known;
    uint64_t values[REGISTER_COUNT];
};

static inline bool registers_get(const struct registers *registers, unsigned number, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->known |= REGISTER_BIT(number);
    registers->values[number] = value;
}
