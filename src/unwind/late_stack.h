/* A second stack of the thread, which the snapshot lacks, read from the process afterwards. */
#pragma once

#include "hstack/model/address_space.h"

enum { LATE_PAGE = 4096 };

struct late_stack {
    struct address_space *space;
    uint64_t page; /* the one that `copies` hold; 0 at first */
    uint64_t copies[2][LATE_PAGE / sizeof(uint64_t)];
};

/* The thread may be running, so this reads each page twice, and fails for a word that has changed. */
bool late_stack_read(struct late_stack *stack, uint64_t address, uint64_t *word);
