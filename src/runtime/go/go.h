/* Go's runtime: its version, the layout of a goroutine, and the variables that list and describe goroutines.
 * The names are those of Go's src/runtime/runtime2.go. */
#pragma once

#include "hstack/runtime/runtime.h"

enum { OLDEST_GO = 16, NEWEST_GO = 27 }; /* of 1.N */

/* Offsets in `g`. */
struct g_layout {
    uint16_t sched_lr, atomicstatus, waitreason, gopc;
};

struct go_runtime {
    struct runtime runtime;
    const struct arch *arch;
    const char *version;           /* interned: "go1.22.3"; NULL if it cannot be read */
    const struct g_layout *layout; /* NULL if the version is not known */
};

/* Sets the version and the layout. False if the file is no Go program. */
bool go_identify(struct go_runtime *go, const struct code_region *code, struct address_space *space);

/* The fields of one `g`. */
struct goroutine {
    uint64_t stack_lo, stack_hi, m;
    uint64_t sp, pc, lr; /* of `sched` */
    uint64_t status;     /* without _Gscan */
    uint64_t goid, waitreason, gopc;
    uint64_t digest; /* of all fields up to gopc. From 1.17, trackingSeq among them counts each time that it
                        runs */
    uint64_t has_started; /* `sched` is filled in; wide, so that there is no padding to compare */
};

/* False unless the memory there is a `g`. */
bool goroutine_read(const struct go_runtime *go, uint64_t address, struct goroutine *g);

/* The runtime's variables, which are found by their content, as a stripped program has no symbols. */
struct go_variables {
    uint64_t allgs, allgs_length;      /* its array; 0 if it was not found */
    VECTOR(const char *) wait_reasons; /* waitReasonStrings, interned */
};

struct go_variables go_variables_find(const struct go_runtime *go);

void go_list_goroutines(struct runtime *runtime, struct task_search *search);

/* The pointer-sized word with this index. */
static inline uint64_t go_word(const struct go_runtime *go, const void *words, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, (const uint8_t *)words + index * go->arch->word_size, go->arch->word_size == 8 ? 8 : 4);
    return word;
}
