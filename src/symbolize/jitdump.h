/* A jitdump file, in which a runtime logs each function that it generates, with a time and the code. The
 * format is in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#pragma once

#include "hstack/elf/range_table.h"
#include "hstack/model/code.h"

struct jitdump;

/* Takes over `fd`. Damage is reported to the module. */
struct jitdump *jitdump_new(struct module *module, int fd);
void jitdump_free(struct jitdump *dump);

/* Whether its times are those of CLOCK_MONOTONIC, and not of the processor's counter. */
bool jitdump_has_clock(struct jitdump *dump);

/* Reads on, to the first record later than `time` or not yet whole. True if it has found a function. */
bool jitdump_update(struct jitdump *dump, uint64_t time);

/* The functions read so far. The later of two wins. */
struct range_table *jitdump_functions(struct jitdump *dump);

/* The code of a function, by the name that the table has for it. */
bool jitdump_read_code(const struct jitdump *dump, const char *name, void *buffer, size_t size);
