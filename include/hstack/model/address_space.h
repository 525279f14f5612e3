/* An address space, live or saved. It gives access to what a snapshot does not hold. */
#pragma once

#include "hstack/model/maps.h"
#include "hstack/model/target_root.h"

struct address_space;

/* Only open_mapping is required. */
struct address_space_operations {
    /* Returns how many bytes from the start could be read. */
    size_t (*read)(struct address_space *space, uint64_t address, void *buffer, size_t size);

    /* Opens the mapped file itself for reading. On -1, `why_not` may get a static or interned text. */
    int (*open_mapping)(struct address_space *space, const struct mapping *mapping, const char **why_not);

    /* Brings `maps` up to date. */
    void (*refresh)(struct address_space *space);

    /* What is behind a descriptor, in a new string such as "pipe 4711"; or NULL. */
    char *(*describe_descriptor)(struct address_space *space, int fd);

    /* True if the same file is certain to be mapped there still. It is far quicker than `refresh`. */
    bool (*is_unchanged)(struct address_space *space, const struct mapping *mapping);
};

struct address_space {
    const struct address_space_operations *operations;
    struct maps maps;
    unsigned generation;            /* goes up whenever an executable mapping changes */
    const struct target_root *root; /* owned by the profile, as modules outlive the space */
    pid_t pid;
    pid_t inner_pid; /* as the process itself knows it, in its PID namespace */
};

/* False unless all of the bytes could be read. */
bool address_space_read(struct address_space *space, uint64_t address, void *buffer, size_t size);
