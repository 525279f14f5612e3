/* One process's generated code, as its perf map and its jitdump file list it. An address can hold one
 * function after another, and it has a site for each. */
#pragma once

#include "hstack/model/address_space.h"
#include "hstack/model/profile.h"

/* In place of a time by CLOCK_MONOTONIC: the present, and some unknown moment of the past. */
#define CODE_TIME_NOW UINT64_C(0)
#define CODE_TIME_UNKNOWN UINT64_MAX

struct generated_function {
    uint64_t start, end;
    const char *name;        /* interned, as the runtime wrote it */
    const char *dumped_name; /* the same in the jitdump's table; or NULL */

    /* The unwinder fills these. */
    bool follows_fp;   /* it keeps a frame pointer */
    unsigned failures; /* the addresses, since the last success, at which its instructions led to no caller */
};

/* Each function takes a MODULE_ANONYMOUS. */

/* The site of the code that was at `address` at that time. It has its name already, if that is certain. */
struct site *generated_code_site(struct profile *profile, struct module *module, struct address_space *space,
                                 uint64_t address, uint64_t time);

/* The function of the latest site at `address`, or NULL. */
struct generated_function *generated_code_function(struct module *module, uint64_t address);

/* The function's bytes in a new array, from the process or from the jitdump; or NULL. */
uint8_t *generated_code_bytes(struct module *module, struct address_space *space,
                              const struct generated_function *function);

/* For a site that got no name at its time: the interned name of the address, and where its function starts;
 * or NULL. If it has had several names, they are joined by "|", the latest first. */
const char *generated_code_name(struct module *module, uint64_t address, uint64_t *start);

void generated_code_free(struct generated_code *code);
