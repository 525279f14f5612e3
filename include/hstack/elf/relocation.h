/* What the loader writes into an image's pointers. */
#pragma once

#include "hstack/elf/image.h"

struct relocation {
    uint64_t addend;
    size_t symbol; /* its index in `symbols`, or 0 */
    Elf_Scn *symbols;
};

/* The relocation of the word at `address`. */
bool relocation_find(const struct image *image, uint64_t address, struct relocation *relocation);

/* The address that the pointer at `address` will hold, less the load bias; or 0. */
uint64_t relocation_read_pointer(const struct image *image, uint64_t address);

/* The next writable word above `after` that will point at `target`; or 0. */
uint64_t relocation_find_pointer(const struct image *image, uint64_t target, uint64_t after);
