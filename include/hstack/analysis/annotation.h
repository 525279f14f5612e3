/* One function's lines and instructions, with the snapshots that found a thread in each. */
#pragma once

#include "hstack/analysis/breakdown.h"

/* Its self amount is of the threads that were at this very instruction; its total adds what it calls. */
struct annotated_instruction {
    uint64_t address; /* as the file numbers it */
    const char *text; /* lasting; NULL if it could not be read */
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
    const struct tally *counted;                       /* the latest one in its total */
};

/* A function as one module has it, with its inlined copies. */
struct annotation {
    struct {
        const char *function;
        const struct module *module;
    } key;
    struct self_and_total amounts;
    TABLE(struct annotated_line) lines; /* by file and line */
    const char *problem;                /* lasting: why instructions are missing; or NULL */
    const struct tally *counted;
};

struct annotations {
    TABLE(struct annotation) list; /* the largest first */
    struct amount total;           /* of the profile */
};

/* Takes the function of exactly this name, else all that it names without their scope, template arguments or
 * a clone's suffix. If no stack has one, the error offers the nearest names. */
struct error *annotations_make(const struct profile *profile, enum state_filter states, const char *name,
                               struct annotations *out);
void annotations_free(struct annotations *annotations);
