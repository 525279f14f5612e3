/* Finds who could end the wait of a live thread. It only reads /proc and the sleeper's memory. */
#pragma once

#include "hstack/arch/arch.h"
#include "hstack/model/address_space.h"
#include "hstack/model/wait.h"
#include "hstack/os/connection.h"
#include "hstack/os/open_files.h"
#include "hstack/os/process_list.h"

struct sleeper {
    struct task_id task;
    const struct wait *wait;
    struct system_call call;
    struct address_space *space;
    const struct arch *arch;
};

struct other_end {
    const char *situation; /* interned: "the pipe is full"; or NULL */
    const char *role;      /* of each of the following: "reader" */
    struct id_list processes;
    struct task_id thread; /* instead of processes, where just one thread can end the wait */
    bool is_certain;       /* nobody else can end it, and it has no timeout */
    const char *doubt;     /* what alone keeps it from being certain; or NULL */

    struct id_list sharers;             /* they have the sleeper's own socket open, and could shut it down */
    VECTOR(struct socket_wait) sockets; /* is_certain does not cover their timeouts */
};

/* What is looked up once for all the waits of one moment. Set `started_at`, and the rest to zero. */
struct end_search {
    uint64_t started_at;
    struct open_files files;
};

/* Whether a wait of this kind can have an other end that the wait itself does not name. It reads nothing. */
bool wait_may_have_other_end(const struct wait *wait);

/* All zeros if nothing is known. */
struct other_end other_end_find(struct end_search *search, const struct sleeper *sleeper);

static inline void other_end_free(struct other_end *end)
{
    VECTOR_FREE(&end->processes.ids);
    VECTOR_FREE(&end->sharers.ids);
    VECTOR_FREE(&end->sockets);
    *end = (struct other_end){0};
}

/* The last step to certainty. It copies descriptors of the sleeper, so it is for a cycle that is complete. */
bool other_end_has_no_socket_timeout(const struct other_end *end, const struct sleeper *sleeper);

void end_search_free(struct end_search *search);
