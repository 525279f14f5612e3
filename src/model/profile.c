/* Adds processes, threads and samples to a profile, and calls its listeners. */
#include "hstack/model/profile.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

enum { MOST_TIMELINE_RUNS = 1 << 23 }; /* 256 MiB */

#define FREE_EACH(vector) \
    do { \
        VECTOR_FOR_EACH (item, vector) \
            free(*item); \
        VECTOR_FREE(vector); \
    } while (0)

#define TELL_LISTENERS(profile, function, argument) \
    VECTOR_FOR_EACH (listener, &(profile)->listeners) \
        if ((*listener)->function) \
    (*listener)->function(*listener, argument)

struct profile *profile_new(void)
{
    return xcalloc(1, sizeof(struct profile));
}

static void free_parts(struct profile *profile)
{
    VECTOR_FOR_EACH (thread, &profile->threads) {
        free((*thread)->counts);
        VECTOR_FREE(&(*thread)->timeline);
        call_list_free((*thread)->detail);
    }
    VECTOR_FOR_EACH (module, &profile->modules)
        VECTOR_FREE(&(*module)->sites);
    VECTOR_FOR_EACH (site, &profile->sites) {
        free((*site)->rule);
        free((*site)->locations);
    }
    VECTOR_FOR_EACH (trace, &profile->traces)
        call_list_free((*trace)->calls);
    VECTOR_FOR_EACH (deadlock, &profile->deadlocks)
        VECTOR_FREE(&deadlock->members);
    VECTOR_FOR_EACH (root, &profile->roots) {
        guard_close(&(*root)->fd);
        free((*root)->groups);
    }
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    hash_index_free(&profile->site_index);
    hash_index_free(&profile->trace_index);
    hash_index_free(&profile->peer_index);
    hash_index_free(&profile->wait_index);
    hash_index_free(&profile->tally_index);
    free_parts(profile);
    FREE_EACH(&profile->processes);
    FREE_EACH(&profile->threads);
    FREE_EACH(&profile->modules);
    FREE_EACH(&profile->sites);
    FREE_EACH(&profile->traces);
    FREE_EACH(&profile->peer_lists);
    FREE_EACH(&profile->waits);
    FREE_EACH(&profile->tallies);
    VECTOR_FREE(&profile->events);
    VECTOR_FREE(&profile->deadlocks);
    VECTOR_FREE(&profile->notes);
    FREE_EACH(&profile->roots);
    task_groups_free(&profile->task_groups);
    VECTOR_FREE(&profile->samples);
    VECTOR_FREE(&profile->listeners);
    free(profile);
}

struct process *profile_add_process(struct profile *profile, pid_t pid, const char *name)
{
    struct process *process =
        NEW(struct process, .id = profile->processes.count, .pid = pid, .name = text_intern(name));
    return *VECTOR_PUSH(&profile->processes, process);
}

struct thread *profile_add_thread(struct profile *profile, struct process *process, pid_t tid,
                                  const char *name)
{
    struct thread *thread = NEW(struct thread, .id = profile->threads.count, .process = process, .tid = tid,
                                .name = text_intern(name));
    if (!thread_is_ended_tasks(thread))
        thread->number = ++process->thread_count;
    VECTOR_PUSH(&profile->threads, thread);
    TELL_LISTENERS(profile, thread_added, thread);
    return thread;
}

void profile_end_thread(struct profile *profile, struct thread *thread)
{
    thread->ended = true;
    TELL_LISTENERS(profile, thread_ended, thread);
}

const struct target_root *profile_add_root(struct profile *profile, struct target_root root)
{
    return *VECTOR_PUSH(&profile->roots, xmemdup(&root, sizeof root, sizeof root));
}

const struct peer_list *profile_peers(struct profile *profile, const struct peer *peers, size_t count)
{
    if (!count)
        return NULL;
    size_t size = count * sizeof *peers;
    struct peer_list **lists = profile->peer_lists.items;
    size_t id =
        HASH_INDEX_FIND(&profile->peer_index, hash_words(peers, size), profile->peer_lists.count, known,
                        lists[known]->count == count && memcmp(lists[known]->items, peers, size) == 0);
    if (id < profile->peer_lists.count)
        return lists[id];
    struct peer_list *list = xmalloc(sizeof *list + size);
    *list = (struct peer_list){id, count};
    memcpy(list->items, peers, size);
    return *VECTOR_PUSH(&profile->peer_lists, list);
}

const struct wait *profile_wait(struct profile *profile, const struct wait *wait)
{
    size_t size = offsetof(struct wait, id);
    size_t id = HASH_INDEX_FIND(&profile->wait_index, hash_words(wait, size), profile->waits.count, known,
                                memcmp(profile->waits.items[known], wait, size) == 0);
    if (id < profile->waits.count)
        return profile->waits.items[id];
    struct wait *copy = xmemdup(wait, sizeof *wait, sizeof *wait);
    copy->id = id;
    return *VECTOR_PUSH(&profile->waits, copy);
}

struct tally *profile_tally(struct profile *profile, struct tally_key key)
{
    struct tally *tally = key.thread->latest;
    if (tally && memcmp(&tally->key, &key, sizeof key) == 0)
        return tally;
    size_t id = HASH_INDEX_FIND(&profile->tally_index, hash_words(&key, sizeof key), profile->tallies.count,
                                known, memcmp(&profile->tallies.items[known]->key, &key, sizeof key) == 0);
    if (id < profile->tallies.count)
        return profile->tallies.items[id];
    return *VECTOR_PUSH(&profile->tallies, NEW(struct tally, .key = key, .id = id));
}

static void add_to_timeline(struct profile *profile, const struct sample *sample)
{
    sample_runs *timeline = &sample->tally->key.thread->timeline;
    size_t before = timeline->count;
    timeline_add(timeline, (struct sample_run){sample->tally, sample->time, sample->weight, 1, sample->link},
                 !profile->run.sampled_event);
    profile->timeline_runs += timeline->count - before;
    if (profile->timeline_runs >= MOST_TIMELINE_RUNS)
        profile->timelines_end_at = MAX(sample->time, 1);
}

void profile_add_sample(struct profile *profile, struct tally_key key, uint64_t time, uint64_t weight)
{
    profile_add_linked_sample(profile, key, time, weight, LINK_UNKNOWN);
}

void profile_add_linked_sample(struct profile *profile, struct tally_key key, uint64_t time, uint64_t weight,
                               enum sample_link link)
{
    struct tally *tally = key.thread->latest = profile_tally(profile, key);
    tally->count += snapshots_in_sample(&profile->run, weight);
    tally->weight += weight;
    tally->weight_squares += (double)weight * (double)weight;

    struct sample sample = {.time = time, .weight = weight, .tally = tally, .link = link};
    if (profile->keeps_samples)
        VECTOR_PUSH(&profile->samples, sample);
    if (profile->keeps_timelines && !profile->timelines_end_at)
        add_to_timeline(profile, &sample);
    TELL_LISTENERS(profile, sample_added, &sample);
}

void profile_remove_listener(struct profile *profile, const struct listener *listener)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (other, &profile->listeners)
        if (*other != listener)
            profile->listeners.items[kept++] = *other;
    profile->listeners.count = kept;
}

struct error *profile_end_tick(struct profile *profile)
{
    VECTOR_FOR_EACH (listener, &profile->listeners) {
        struct error *error = (*listener)->tick_ended ? (*listener)->tick_ended(*listener) : NULL;
        if (error)
            return error;
    }
    return NULL;
}

void profile_note(struct profile *profile, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    const char *note = text_intern(text);
    VECTOR_FOR_EACH (known, &profile->notes)
        if (*known == note)
            return;
    VECTOR_PUSH(&profile->notes, note);
}

bool thread_is_ended_tasks(const struct thread *thread)
{
    return thread->tid == ENDED_TASKS_TID && strcmp(thread->name, ENDED_TASKS_NAME) == 0;
}

size_t profile_thread_count(const struct profile *profile)
{
    size_t count = 0;
    VECTOR_FOR_EACH (thread, &profile->threads)
        count += !thread_is_ended_tasks(*thread);
    return count;
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {"running", "runnable", "waiting"};
    return names[state];
}

char *thread_title(const struct thread *thread)
{
    if (thread_is_ended_tasks(thread))
        return xstrdup(thread->name);
    return text_format(*thread->name ? "%d \"%s\"" : "%d", thread->tid, thread->name);
}
