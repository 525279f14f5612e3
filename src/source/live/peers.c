/* Reads the threads that a wait graph asks for. Those outside the selection go to a profile of their own. */
#include "peers.h"

#include "durations.h"
#include "hstack/analysis/place.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/live_space.h"
#include "hstack/symbolize/resolve.h"
#include "hstack/wait/wait_graph.h"

struct peer_search {
    struct wait_graph graph;
    const struct targets *selected; /* their latest polls are used; NULL to read every thread again */
    struct targets outsiders;
    struct thread_reader reader;
};

static struct peer_reading reading_of_sleeper(const struct live_thread *thread)
{
    struct address_space *space = thread->process->space;
    return (struct peer_reading){
        TASK_WAITING,
        thread->thread->name,
        {thread->proc.task, thread->wait, thread->call, space, live_space_arch(space)},
        thread->trace,
        thread->progress};
}

static struct peer_reading read_task(struct wait_graph *graph, struct task_id task)
{
    struct peer_search *search = CONTAINER_OF(graph, struct peer_search, graph);
    struct live_thread *thread = search->selected ? targets_find(search->selected, task) : NULL;
    if (thread && thread->is_asleep)
        return reading_of_sleeper(thread);

    struct task_stat stat = {.state = 'X', .name = "??"};
    procfs_stat(task, &stat);
    struct peer_reading reading = {TASK_ENDED, text_intern(stat.name)};
    if (stat.state == 'X' || stat.state == 'Z')
        return reading;
    reading.activity = TASK_RUNNING;
    if (stat.state == 'R' || task.pid == getpid())
        return reading;

    bool is_readable = targets_open_process(&search->outsiders, &(struct process_entry){task.pid});
    thread = is_readable ? targets_find(&search->outsiders, task) : NULL;
    enum reading result = !is_readable ? READ_REFUSED
                          : thread && proc_files_progress(&thread->proc, &thread->progress)
                              ? read_asleep(&search->reader, thread, false)
                              : READ_GONE;
    if (result == READ_DONE)
        return reading_of_sleeper(thread);
    reading.activity = result == READ_REFUSED ? TASK_UNREADABLE
                       : result == READ_GONE  ? TASK_ENDED
                                              : TASK_RUNNING;
    return reading;
}

static struct peer_search *search_new(const struct targets *targets, bool uses_polls)
{
    static const struct sampler_options options = {0};
    struct profile *profile = profile_new();
    struct peer_search *search = NEW(
        struct peer_search, {read_task, {clock_now()}}, uses_polls ? targets : NULL,
        {image_store_new(profile, image_store_search(targets->store)), profile, .start_ticks = UINT64_MAX});
    reader_init(&search->reader, profile, &options);
    search->reader.never_stops = true;
    return search;
}

static void search_free(struct peer_search **guarded)
{
    AUTO_FREE struct peer_search *search = TAKE(*guarded);
    if (!search)
        return;
    wait_graph_free(&search->graph);
    reader_free(&search->reader);
    targets_free(&search->outsiders);
    image_store_free(search->outsiders.store);
    profile_free(search->outsiders.profile);
}

static bool is_in_known_deadlock(const struct profile *profile, const struct live_thread *thread)
{
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks)
        VECTOR_FOR_EACH (member, &deadlock->members)
            if ((*member)->key.thread == thread->thread && (*member)->key.trace == thread->trace &&
                (*member)->key.wait->object == thread->wait->object)
                return true;
    return false;
}

void peers_add(struct peer_finder *finder, struct live_thread *thread)
{
    if (!thread->is_asleep || !wait_may_have_other_end(thread->wait))
        return;
    if (!finder->search)
        finder->search = search_new(finder->targets, true);
    struct profile *profile = finder->targets->profile;
    struct wait_graph *graph = &finder->search->graph;
    struct wait wait = *thread->wait;
    wait.peers = wait_graph_chain(graph, profile, thread->proc.task);
    thread->wait = profile_wait(profile, &wait);

    wait_nodes blocked = wait_graph_blocked_set(graph, thread->proc.task);
    wait_nodes cycle = blocked.count ? wait_graph_cycle(graph, &blocked) : blocked;
    if (cycle.count && !is_in_known_deadlock(profile, thread))
        VECTOR_PUSH(&finder->suspects, thread->proc.task);
    VECTOR_FREE(&blocked);
    VECTOR_FREE(&cycle);
}

void peers_end_search(struct peer_finder *finder)
{
    search_free(&finder->search);
}

/* The kernel locks an epoll set while it lists it, which could delay the thread. */
static bool is_busy_event_loop(const struct live_thread *thread)
{
    return thread->moved_at && text_starts_with(thread->wait->call ?: "", "epoll_");
}

void peers_update(struct peer_finder *finder, uint64_t now)
{
    if (now < finder->next_update)
        return;
    uint64_t start = clock_now();
    bool is_first = !finder->next_update;
    peers_find_deadlocks(finder);
    VECTOR_FOR_EACH (process, &finder->targets->processes)
        VECTOR_FOR_EACH (thread, &(*process)->threads)
            if ((*thread)->is_asleep && (is_first || !is_busy_event_loop(*thread)))
                peers_add(finder, *thread);
    peers_end_search(finder);
    finder->next_update =
        now + MAX(DEADLOCK_INTERVAL, (finder->suspects.count ? 10 : 100) * (clock_now() - start));
}

/* Whether two readings found the same threads, and none has run since the first. The second one's search for
 * other ends then took place while all of them were blocked. */
static bool are_unmoved(const wait_nodes *first, const wait_nodes *second)
{
    if (!first->count || first->count != second->count)
        return false;
    for (size_t i = 0; i < first->count; i++) {
        struct proc_files proc = proc_files_at(first->items[i]->task);
        struct schedstat progress;
        if (proc.task.tid != second->items[i]->task.tid || proc_files_is_awake(&proc) ||
            !proc_files_progress(&proc, &progress) ||
            !progress_equal(&progress, &first->items[i]->reading.progress))
            return false;
    }
    return true;
}

/* NULL unless the thread is selected, and its latest sample is of this wait. */
static const struct tally *tally_of(const struct targets *targets, const struct wait_node *node)
{
    const struct live_thread *thread = targets_find(targets, node->task);
    const struct tally *tally = thread && thread->is_asleep ? thread->thread->latest : NULL;
    const struct wait *wait = tally ? tally->key.wait : NULL, *now = node->reading.sleeper.wait;
    bool is_same = wait && wait->call == now->call && wait->object == now->object &&
                   tally->key.trace == thread->trace && (wait->peers || wait->owner) &&
                   thread->call.arguments[0] == node->reading.sleeper.call.arguments[0];
    return is_same ? tally : NULL;
}

static struct peer outsider_of(const struct wait_node *node)
{
    struct peer peer = wait_node_peer(node);
    const struct call *own = call_list_own_call(trace_calls(node->reading.trace));
    if (own->site) {
        peer.function = text_intern(own->location->function);
        peer.file = text_intern(own->location->file);
        peer.line = own->location->line;
    }
    return peer;
}

static void add_deadlock(struct targets *targets, const wait_nodes *cycle)
{
    /* Samples are booked a little after their polls, so a later check will find it. */
    VECTOR_FOR_EACH (node, cycle)
        if (targets_find(targets, (*node)->task) && !tally_of(targets, *node))
            return;
    struct deadlock deadlock = {0};
    VECTOR(struct peer) outsiders = {0};
    VECTOR_FOR_EACH (node, cycle) {
        const struct tally *tally = tally_of(targets, *node);
        if (tally)
            VECTOR_PUSH(&deadlock.members, tally);
        else
            VECTOR_PUSH(&outsiders, outsider_of(*node));
    }
    deadlock.outsiders = profile_peers(targets->profile, outsiders.items, outsiders.count);
    VECTOR_PUSH(&targets->profile->deadlocks, deadlock);
    VECTOR_FREE(&outsiders);
}

/* A thread that was stopped for its registers needs a moment to block again. */
static void await_return_to_sleep(const struct targets *targets)
{
    uint64_t end = clock_now() + RETURN_TO_SLEEP;
    VECTOR_FOR_EACH (process, &targets->processes)
        VECTOR_FOR_EACH (item, &(*process)->threads) {
            struct live_thread *thread = *item;
            while (thread->is_asleep && thread->stopped.trace == thread->trace && clock_now() < end &&
                   proc_files_is_awake(&thread->proc))
                clock_sleep_until(clock_now() + WATCH_PAUSE_NS);
        }
}

void peers_find_deadlocks(struct peer_finder *finder)
{
    if (!finder->suspects.count)
        return;
    struct targets *targets = finder->targets;
    await_return_to_sleep(targets);
    CLEANUP(search_free) struct peer_search *first = search_new(targets, false);
    CLEANUP(search_free) struct peer_search *second = search_new(targets, false);
    VECTOR_FOR_EACH (task, &finder->suspects)
        free(wait_graph_blocked_set(&first->graph, *task).items);
    VECTOR_FOR_EACH (task, &finder->suspects) {
        const struct live_thread *thread = targets_find(targets, *task);
        if (!thread || !thread->is_asleep || is_in_known_deadlock(targets->profile, thread))
            continue;
        wait_nodes before = wait_graph_blocked_set(&first->graph, *task);
        wait_nodes after = wait_graph_blocked_set(&second->graph, *task), cycle = {0};
        if (are_unmoved(&before, &after))
            cycle = wait_graph_cycle(&second->graph, &after);
        if (cycle.count)
            add_deadlock(targets, &cycle);
        VECTOR_FREE(&before);
        VECTOR_FREE(&after);
        VECTOR_FREE(&cycle);
    }
    finder->suspects.count = 0;
}

void peers_free(struct peer_finder *finder)
{
    peers_end_search(finder);
    VECTOR_FREE(&finder->suspects);
}
