/* Reads the C library's locks and thread descriptors. Their layouts are private to the library and have
 * changed, so each function checks that the memory is what it takes it for. */
#pragma once

#include "hstack/wait/wait.h"

/* A thread's wait on a futex word, in one address space. */
struct futex_wait {
    struct address_space *space;
    const struct arch *arch;
    struct thread_finder *finder;
    uint64_t address;
    unsigned operation;
    uint32_t expected;
    bool is_shared;
};

/* The value of a glibc mutex's word while threads wait for it. */
enum { MUTEX_CONTENDED = 2 };

/* These give 0 if the lock is free, or names no owner. */
pid_t mutex_owner(struct address_space *space, uint64_t address);
pid_t rwlock_writer(struct address_space *space, const struct arch *arch, uint64_t address);

/* Without `is_named`, as in a stripped static program, its owner must also be a thread of the process. */
bool futex_is_glibc_mutex(const struct futex_wait *futex, bool is_named);
bool futex_is_musl_mutex_with_owner(const struct futex_wait *futex);

/* Whether it is the word of a condition variable of glibc before 2.25, which counts waits and wake-ups. */
bool futex_is_old_condition(const struct futex_wait *futex);

/* The start of the glibc rwlock that holds the word, or 0. */
uint64_t futex_rwlock(const struct futex_wait *futex);

/* The thread whose descriptor holds the word, or NULL. */
const struct thread *futex_glibc_thread(const struct futex_wait *futex);
const struct thread *futex_musl_thread(const struct futex_wait *futex);

/* Adds a note if the module is a glibc of a later version than those whose layouts were checked. */
void note_unknown_glibc(struct profile *profile, const struct module *module);
