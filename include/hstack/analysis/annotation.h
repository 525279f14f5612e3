/* One function's lines and instructions, with the snapshots that found a thread in each. */
#pragma once

#include "hstack/analysis/breakdown.h"

/* Its self amount counts samples at this instruction. Its total adds those in what it calls. */
struct annotated_instruction {
    uint64_t address; /* the ELF virtual address */
    const char *text; /* interned or static; NULL if it could not be read */
    struct self_and_total amounts;
};

struct annotated_line {
    struct {
        const char *path;
        uint64_t line; /* 0 for the code whose line is unknown */
    } key;
    struct location location;
    struct self_and_total amounts;
    VECTOR(struct annotated_instruction) instructions; /* by address */
    const struct tally *counted;                       /* the last one added, so that recursion counts once */
};

/* One function in one module, with its inlined copies. */
struct annotation {
    struct {
        const char *function;
        const struct module *module;
    } key;
    struct self_and_total amounts;
    TABLE(struct annotated_line) lines; /* by file and line */
    const char *problem;                /* interned or static: why instructions are missing; or NULL */
    const struct tally *counted;
};

struct annotations {
    TABLE(struct annotation) list; /* the largest first */
    struct amount total;           /* of the profile */
};

/* Annotates the function with exactly this name. Failing that, all functions that match once their scope,
 * template arguments and clone suffix are dropped. If none does, the error offers the nearest names. */
struct error *annotations_make(const struct profile *profile, enum state_filter states, const char *name,
                               struct annotations *out);
void annotations_free(struct annotations *annotations);
