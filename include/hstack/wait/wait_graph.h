/* Who waits for whom at one moment, across processes. Threads are read as a chain reaches them, each once. */
#pragma once

#include "hstack/base/table.h"
#include "hstack/model/profile.h"
#include "hstack/wait/other_end.h"

enum task_activity { TASK_ENDED, TASK_UNREADABLE, TASK_RUNNING, TASK_WAITING };

struct peer_reading {
    enum task_activity activity;
    const char *name; /* interned */

    /* Of one that waits. */
    struct sleeper sleeper;
    const struct trace *trace;
    struct schedstat progress;
};

struct wait_node {
    struct task_id task;
    struct peer_reading reading;
    struct other_end end;
    bool has_end;  /* `end` has been looked for */
    uint64_t mark; /* of the latest walk that met it */
};

typedef VECTOR(struct wait_node *) wait_nodes;

struct wait_graph_entry {
    struct task_id key;
    struct wait_node *node;
};

/* Set `read` and `search.started_at`, and the rest to zero. */
struct wait_graph {
    /* It must not wake or stop the thread. What the result points to must last as long as the graph. */
    struct peer_reading (*read)(struct wait_graph *graph, struct task_id task);
    struct end_search search;
    TABLE(struct wait_graph_entry) nodes;
    uint64_t mark;
};

void wait_graph_free(struct wait_graph *graph);

/* The other ends of the thread's wait, each followed by its own; NULL if nothing is known. */
const struct peer_list *wait_graph_chain(struct wait_graph *graph, struct profile *profile,
                                         struct task_id task);

/* If only threads that are as blocked as this one could end its wait, gives all of those, itself first.
 * Otherwise, none. The caller frees the vector. */
wait_nodes wait_graph_blocked_set(struct wait_graph *graph, struct task_id task);

/* Those of a blocked set that wait, directly or not, for its first thread. */
wait_nodes wait_graph_cycle(struct wait_graph *graph, const wait_nodes *blocked);

/* With its name, ids and activity. */
struct peer wait_node_peer(const struct wait_node *node);
