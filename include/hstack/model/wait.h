/* What a waiting thread waits for. */
#pragma once

#include "hstack/base/vector.h"
#include "hstack/model/peer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Recordings store these numbers. */
enum wait_kind {
    WAIT_CALL = 0, /* a system call, and no more is known */
    WAIT_DESCRIPTOR = 1,
    WAIT_MUTEX = 2,
    WAIT_RWLOCK = 3,
    WAIT_CONDITION = 4,
    WAIT_JOIN = 5,
    WAIT_SEMAPHORE = 6,
    WAIT_BARRIER = 7,
    WAIT_FUTEX = 8,
    WAIT_STOPPED = 9,
    WAIT_KERNEL = 10,  /* outside any system call, as in a page fault */
    WAIT_LOCK = 11,    /* of a language's runtime; `object` says what it is */
    WAIT_RUNTIME = 12, /* for anything else of a language's runtime, such as work; `object` says what */
    WAIT_KIND_COUNT
};

/* Whether it is a lock that can have an owner. */
static inline bool wait_kind_is_lock(enum wait_kind kind)
{
    return kind == WAIT_MUTEX || kind == WAIT_RWLOCK || kind == WAIT_LOCK;
}

/* Ends the object of a call whose descriptor no longer leads to the file that it waits on. */
#define CLOSED_SINCE "(closed since)"

/* Equal waits are one object. Texts are interned, unescaped, and NULL where unknown. */
struct wait {
    const char *call;                /* "epoll_wait" */
    const char *object;              /* "accounts_lock", "0x55d0c1e4b2a0", "fd 3 (pipe 4711)" */
    const char *kernel_stack;        /* of a thread in state D: "a < b < c", or its wchan alone */
    uint64_t address;                /* of the lock, or whatever else holds the futex */
    const struct thread *owner;      /* holds the lock, or is being joined */
    const struct trace *owner_trace; /* where the owner was at that moment */
    const struct peer_list *peers;   /* the chain from its other end; or NULL */
    enum wait_kind kind;
    uint32_t timed;     /* 1 if the wait has a timeout */
    pid_t unseen_owner; /* the owner's tid as the lock stores it, if no such thread was read */

    uint32_t id; /* last: the fields above are its identity */
};

/* Threads that wait for each other. In a plain cycle, each waits for the next one. */
struct deadlock {
    VECTOR(const struct tally *) members; /* at least one */
    const struct peer_list *outsiders;    /* the members that are not selected; or NULL */
};

static inline size_t deadlock_size(const struct deadlock *deadlock)
{
    return deadlock->members.count + (deadlock->outsiders ? deadlock->outsiders->count : 0);
}

/* In a new, unescaped string that follows the word "waiting": `for mutex ledger_lock, held by 4083 "right"`,
 * `on condition variable news`, `in read on fd 3 (pipe 4711)`. */
char *wait_describe(const struct wait *wait);
