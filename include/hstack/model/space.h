/* An address space, live or saved. Code that needs more of a target than a snapshot asks here. */
#pragma once

#include "hstack/model/maps.h"
#include "hstack/model/origin.h"

struct space;

/* Only open_mapping is required. */
struct space_operations {
    /* Returns how many bytes from the start could be read. */
    size_t (*read)(struct space *space, uint64_t address, void *buffer, size_t size);

    /* The very file that is mapped, open for reading; else -1, and perhaps a lasting text in `why_not`. */
    int (*open_mapping)(struct space *space, const struct mapping *mapping, const char **why_not);

    /* Brings `maps` up to date. */
    void (*refresh)(struct space *space);

    /* What is behind a descriptor, in a new string such as "pipe 4711"; or NULL. */
    char *(*describe_descriptor)(struct space *space, int fd);
};

struct space {
    const struct space_operations *operations;
    struct maps maps;
    unsigned generation;         /* goes up whenever an executable mapping changes */
    const struct origin *origin; /* owned by the profile, as modules outlive the space */
    pid_t pid;
    pid_t inner_pid; /* as the process itself knows it, in its PID namespace */
};

/* False unless all of the bytes could be read. */
bool space_read(struct space *space, uint64_t address, void *buffer, size_t size);
