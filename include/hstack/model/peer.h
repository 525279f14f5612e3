/* The threads and processes at the other end of a wait. They need not be among the profile's threads. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { MOST_PEERS = 256, DEEPEST_PEER = 16 };

/* One step of a chain. Texts are interned, unescaped, and NULL where unknown. It has no padding. */
struct peer {
    const char *situation; /* of what is waited for, on the first of its peers: "the pipe is full" */
    const char *role;      /* "reader", "holder", "child" */
    const char *name;
    const char *activity;        /* "is running", "waits in pause", "may not be read" */
    const char *function, *file; /* only in a deadlock */
    uint32_t line;
    uint32_t depth; /* 0 for the wait's own peers; n + 1 for those of the last peer at depth n */
    pid_t pid, tid; /* 0 if there is only a situation */
};

/* Equal lists are one object. */
struct peer_list {
    uint32_t id, count;
    struct peer items[];
};

/* In a new, unescaped string, indented by its depth:
 * `the pipe is full: its reader 4090 "sleep" waits in clock_nanosleep`. */
char *peer_describe(const struct peer *peer);

/* The same for a member of a deadlock: `4090 "job" in main at job.c:21 waits in write on fd 4 (pipe 4711)`.
 */
char *peer_describe_member(const struct peer *peer);

/* `peer` points at each item in turn. The list may be NULL. */
#define PEERS_FOR_EACH(peer, list) \
    for (const struct peer *peer = (list) ? (list)->items : NULL; \
         peer && peer < (list)->items + (list)->count; peer++)
