/* Names for a JIT's code, from the /tmp/perf-PID.map that it writes. */
#pragma once

#include "hstack/model/code.h"

/* Opens the perf map of a MODULE_ANONYMOUS, if it has one. Call it while the process is alive. */
void perf_map_open(struct module *module);
void perf_map_free(struct perf_map *map);

/* The interned name that covers `address`, and where it starts; or NULL. */
const char *perf_map_find(struct module *module, uint64_t address, uint64_t *start);
