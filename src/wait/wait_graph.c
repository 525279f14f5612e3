/* Follows waits from thread to thread: for the chain that a reader is shown, and for cycles. */
#include "hstack/wait/wait_graph.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

/* Of a process with more threads, only the main thread is read. */
enum { MOST_THREADS = 64 };
enum { MOST_SIBLINGS_SHOWN = 4, MOST_STEPS_SHOWN = 16 };

static struct wait_node *node_of(struct wait_graph *graph, struct task_id task)
{
    struct wait_graph_entry *entry = TABLE_ROW(&graph->nodes, task);
    if (!entry->node)
        entry->node = NEW(struct wait_node, task, graph->read(graph, task));
    return entry->node;
}

static const struct other_end *end_of(struct wait_graph *graph, struct wait_node *node)
{
    if (!node->has_end && node->reading.activity == TASK_WAITING)
        node->end = other_end_find(&graph->search, &node->reading.sleeper);
    node->has_end = true;
    return &node->end;
}

void wait_graph_free(struct wait_graph *graph)
{
    VECTOR_FOR_EACH (entry, &graph->nodes) {
        other_end_free(&entry->node->end);
        free(entry->node);
    }
    TABLE_FREE(&graph->nodes);
    end_search_free(&graph->search);
}

struct peer wait_node_peer(const struct wait_node *node)
{
    static const char *const activities[] = {
        [TASK_ENDED] = "has ended", [TASK_UNREADABLE] = "may not be read", [TASK_RUNNING] = "is running"};
    struct peer peer = {.name = node->reading.name, .pid = node->task.pid, .tid = node->task.tid};
    if (node->reading.activity != TASK_WAITING) {
        peer.activity = text_intern(activities[node->reading.activity]);
        return peer;
    }
    struct wait wait = *node->reading.sleeper.wait;
    pid_t owner = wait.unseen_owner ? node->end.thread.tid : 0;
    if (owner)
        wait.unseen_owner = 0;
    AUTO_FREE char *text = wait_describe(&wait);
    AUTO_FREE char *activity = text_format(owner ? "waits %s, held by %d" : "waits %s", text, owner);
    peer.activity = text_intern(activity);
    return peer;
}

static int interest(const struct wait_node *node)
{
    const struct wait *wait = node->reading.sleeper.wait;
    if (node->reading.activity != TASK_WAITING)
        return node->reading.activity == TASK_RUNNING ? 4 : node->reading.activity == TASK_UNREADABLE;
    return wait_may_have_other_end(wait) || (wait->owner && wait->kind != WAIT_JOIN) ? 3 : 2;
}

/* The thread that stands for a process: one that runs, or else one whose wait leads on. */
static struct wait_node *telling_thread(struct wait_graph *graph, pid_t pid, const struct wait_node *waiter)
{
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    struct wait_node *best = node_of(graph, (struct task_id){pid, pid});
    for (size_t i = 0; threads.ids.count <= MOST_THREADS && i < threads.ids.count; i++) {
        struct wait_node *node = node_of(graph, (struct task_id){pid, threads.ids.items[i]});
        if (node != waiter && (best == waiter || interest(node) > interest(best)))
            best = node;
    }
    VECTOR_FREE(&threads.ids);
    return best;
}

struct chain {
    struct wait_graph *graph;
    VECTOR(struct peer) steps;
    bool meets_doubt;
};

static void add_steps(struct chain *chain, struct wait_node *waiter, uint32_t depth)
{
    struct wait_graph *graph = chain->graph;
    const struct other_end *end = end_of(graph, waiter);
    size_t count = end->thread.tid ? 1 : end->processes.ids.count, shown = 0;
    waiter->mark = graph->mark;
    chain->meets_doubt |= end->doubt != NULL;
    if (!count && end->situation)
        VECTOR_PUSH(&chain->steps, (struct peer){end->situation, .depth = depth});
    for (; shown < MIN(count, MOST_SIBLINGS_SHOWN) && chain->steps.count < MOST_STEPS_SHOWN; shown++) {
        struct wait_node *node = end->thread.tid
                                     ? node_of(graph, end->thread)
                                     : telling_thread(graph, end->processes.ids.items[shown], waiter);
        end_of(graph, node);
        struct peer peer = wait_node_peer(node);
        peer.situation = shown ? NULL : end->situation;
        peer.role = text_intern(end->role);
        peer.depth = depth;
        if (node == waiter)
            peer.activity = text_intern("is this same thread");
        VECTOR_PUSH(&chain->steps, peer);
        if (node->mark != graph->mark)
            add_steps(chain, node, depth + 1);
    }
    if (shown < count) {
        AUTO_FREE char *more = text_format("and %zu more, not shown", count - shown);
        VECTOR_PUSH(&chain->steps, (struct peer){text_intern(more), .depth = depth});
    }
}

static void add_once(struct wait_graph *graph, wait_nodes *nodes, struct wait_node *node)
{
    if (node->mark != graph->mark)
        VECTOR_PUSH(nodes, node);
    node->mark = graph->mark;
}

static bool is_blocked(const struct other_end *end, bool allows_doubt)
{
    return end->is_certain || (allows_doubt && end->doubt);
}

static bool add_blocked_threads(struct wait_graph *graph, wait_nodes *nodes, pid_t pid, bool allows_doubt)
{
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    size_t waiting = 0;
    bool are_blocked = threads.ids.count <= MOST_THREADS;
    for (size_t i = 0; are_blocked && i < threads.ids.count; i++) {
        struct wait_node *node = node_of(graph, (struct task_id){pid, threads.ids.items[i]});
        if (node->reading.activity == TASK_ENDED && node->task.tid == pid)
            continue;
        are_blocked = is_blocked(end_of(graph, node), allows_doubt);
        waiting++;
        add_once(graph, nodes, node);
    }
    VECTOR_FREE(&threads.ids);
    return are_blocked && waiting;
}

static wait_nodes blocked_set(struct wait_graph *graph, struct task_id task, bool allows_doubt)
{
    wait_nodes nodes = {0};
    graph->mark++;
    add_once(graph, &nodes, node_of(graph, task));
    bool are_blocked = true;
    for (size_t i = 0; are_blocked && i < nodes.count; i++) {
        const struct other_end *end = end_of(graph, nodes.items[i]);
        are_blocked = is_blocked(end, allows_doubt) && nodes.count <= MOST_PEERS;
        if (are_blocked && end->thread.tid)
            add_once(graph, &nodes, node_of(graph, end->thread));
        VECTOR_FOR_EACH (pid, &end->processes.ids)
            are_blocked = are_blocked && add_blocked_threads(graph, &nodes, *pid, allows_doubt);
        VECTOR_FOR_EACH (pid, &end->sharers.ids)
            are_blocked = are_blocked && add_blocked_threads(graph, &nodes, *pid, allows_doubt);
    }
    VECTOR_FOR_EACH (node, &nodes)
        are_blocked =
            are_blocked && other_end_has_no_socket_timeout(&(*node)->end, &(*node)->reading.sleeper);
    if (!are_blocked)
        VECTOR_FREE(&nodes);
    return nodes;
}

wait_nodes wait_graph_blocked_set(struct wait_graph *graph, struct task_id task)
{
    return blocked_set(graph, task, false);
}

static bool waits_for(const struct wait_node *waiter, const struct wait_node *node)
{
    return waiter->end.thread.tid == node->task.tid || id_list_has(&waiter->end.processes, node->task.pid);
}

wait_nodes wait_graph_cycle(struct wait_graph *graph, const wait_nodes *blocked)
{
    wait_nodes waiters = {0}, cycle = {0};
    graph->mark++;
    VECTOR_PUSH(&waiters, blocked->items[0]);
    for (size_t i = 0; i < waiters.count; i++)
        VECTOR_FOR_EACH (node, blocked)
            if (waits_for(*node, waiters.items[i]))
                add_once(graph, &waiters, *node);
    VECTOR_FREE(&waiters);
    VECTOR_FOR_EACH (node, blocked)
        if ((*node)->mark == graph->mark)
            VECTOR_PUSH(&cycle, *node);
    return cycle;
}

/* Why the thread's cycle is not called a deadlock, if there is just such a reason. */
static void add_doubt(struct chain *chain, struct task_id task)
{
    wait_nodes blocked = blocked_set(chain->graph, task, true);
    wait_nodes cycle = blocked.count ? wait_graph_cycle(chain->graph, &blocked) : blocked;
    const char *doubt = NULL;
    VECTOR_FOR_EACH (node, &blocked)
        doubt = doubt ?: (*node)->end.doubt;
    if (cycle.count && doubt) {
        AUTO_FREE char *text = text_format("they wait for each other, but %s", doubt);
        VECTOR_PUSH(&chain->steps, (struct peer){text_intern(text)});
    }
    VECTOR_FREE(&blocked);
    VECTOR_FREE(&cycle);
}

const struct peer_list *wait_graph_chain(struct wait_graph *graph, struct profile *profile,
                                         struct task_id task)
{
    _Static_assert((int)MOST_STEPS_SHOWN <= (int)DEEPEST_PEER, "a recording would be refused");
    struct chain chain = {graph};
    graph->mark++;
    add_steps(&chain, node_of(graph, task), 0);
    if (chain.meets_doubt)
        add_doubt(&chain, task);
    AUTO_FREE struct peer *steps = chain.steps.items;
    return profile_peers(profile, steps, chain.steps.count);
}
