/* What is mapped where in an address space. */
#pragma once

#include "hstack/base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[32];
};

struct build_id_text {
    char text[65];
};

bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_format(const struct build_id *id);

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path; /* interned: a file, a name such as "[vdso]", or "" */
    bool executable;
    bool deleted;
    struct build_id build_id; /* where the target records it; it identifies a module whose file is missing */
};

/* Sets the path and `deleted` from a path as the kernel prints it. */
void mapping_set_path(struct mapping *mapping, const char *kernel_path);

/* Sorted by address, without overlaps. */
struct maps {
    VECTOR(struct mapping) list;
};

const struct mapping *maps_find(const struct maps *maps, uint64_t address);

/* Replaces whatever it overlaps, as mmap does. */
void maps_insert(struct maps *maps, const struct mapping *mapping);

void maps_free(struct maps *maps);
