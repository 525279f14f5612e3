/* The results of looking up a symbol, by address or by name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct symbol {
    const char *name; /* as in the file, without any @VERSION */
    uint64_t address, size;
    bool size_is_inferred; /* st_size is 0, so it is taken to end where the next symbol starts */
};

enum name_search {
    NAME_ABSENT,
    NAME_UNCERTAIN, /* several functions have the name, or it is an IFUNC */
    NAME_FOUND,
};
