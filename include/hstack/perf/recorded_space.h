/* An address space as the kernel's records of its mappings build it, from a perf.data or from live rings. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/address_space.h"
#include "hstack/os/saved_files.h"
#include "hstack/perf/recorded_kernel.h"

/* Thousands of processes map the same few files, so each is looked for once. */
struct opened_file {
    struct recorded_file {
        uint64_t device, inode;
        const char *path;
        uint64_t build_id[(sizeof(struct build_id) + 7) / 8];
    } key;
    int fd;
    const char *why_not;
};

/* What the spaces of one run share. */
struct recorded_machine {
    struct saved_files files;      /* a live run sets only its profile */
    struct recorded_kernel kernel; /* its facts are NULL in a live run */
    TABLE(struct opened_file) opened;
    bool vdso_tried;
    int vdso;
};

static inline bool recorded_machine_is_live(const struct recorded_machine *machine)
{
    return !machine->kernel.facts;
}

void recorded_machine_close(struct recorded_machine *machine);

/* `before` is the space of its parent, or its own before an exec; or NULL. Only a fork keeps the mappings. */
struct address_space *recorded_space_new(struct recorded_machine *machine, pid_t pid,
                                         const struct address_space *before, bool is_fork);
void recorded_space_free(struct address_space *space);

void recorded_space_map(struct address_space *space, const struct mapping *mapping);

/* From now on its files and its code come from the running process, as long as that lives. */
struct error *recorded_space_attach(struct address_space *space);

/* Takes the mappings of an attached process that no record has told of. */
void recorded_space_catch_up(struct address_space *space);
