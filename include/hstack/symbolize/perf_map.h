/* The /tmp/perf-PID.map in which a JIT lists its functions. */
#pragma once

#include "hstack/elf/range_table.h"
#include "hstack/model/code.h"

struct perf_map;

/* The perf map of a MODULE_ANONYMOUS, or NULL. Open it while the process is alive. */
struct perf_map *perf_map_open(struct module *module);
void perf_map_free(struct perf_map *map);

/* Reads what has been written since the last call. True if that was anything. */
bool perf_map_update(struct perf_map *map);

/* As of the last update. Another file may have its name by now. */
bool perf_map_is_unlinked(const struct perf_map *map);

/* The whole lines read so far. The later of two wins. */
struct range_table *perf_map_functions(struct perf_map *map);

/* A last line without a newline, if it covers `address`; or NULL. Its name may still grow. */
const struct range *perf_map_unfinished(const struct perf_map *map, uint64_t address);

/* Opens a file in which the module's process lists its code. Anyone may write to /tmp, so the file must
 * belong to the process's user or to root. Gives -1, and reports any cause but a missing file. */
int jit_file_open(struct module *module, const struct target_root *root, const char *path);
