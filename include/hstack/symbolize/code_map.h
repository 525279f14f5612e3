/* From the addresses of one address space to modules and sites. */
#pragma once

#include "hstack/symbolize/store.h"

struct code_map;

/* One executable mapping. */
struct code_region {
    uint64_t start, end;
    uint64_t bias; /* the process's address, less the file's */
    struct module *module;
};

struct code_map *code_map_new(struct image_store *store, struct address_space *space);
void code_map_free(struct code_map *map);

struct address_space *code_map_space(const struct code_map *map);
struct profile *code_map_profile(const struct code_map *map);
struct image_store *code_map_store(const struct code_map *map);

/* What a higher layer keeps with the map, embedded in its own struct. It is released with the map. */
struct code_map_attachment {
    void (*release)(struct code_map_attachment *attachment);
};

/* The place for it, which holds NULL at first. */
struct code_map_attachment **code_map_attachment(struct code_map *map);

/* NULL if no code is mapped there. Valid until the next call. */
const struct code_region *code_map_region(struct code_map *map, uint64_t address);

/* Never NULL: an address outside any code belongs to the process's anonymous module. */
struct site *code_map_site(struct code_map *map, uint64_t address);

/* For a saved sample: when it was taken, by CLOCK_MONOTONIC, or CODE_TIME_UNKNOWN. That decides which
 * generated code an address held. */
void code_map_set_time(struct code_map *map, uint64_t time);

/* The module whose code or data lies at `address`, with its bias; or NULL. */
struct module *code_map_data_module(struct code_map *map, uint64_t address, uint64_t *bias);

/* Call this before a snapshot. If the process has replaced code before, it checks every file again. */
void code_map_catch_up(struct code_map *map);

/* For a live process: whether the files that these frames lie in are still the ones mapped. If they are
 * not, the map has been brought up to date. */
bool code_map_confirm(struct code_map *map, const struct frame *frames, size_t depth);
