/* Finds the cycles among threads that wait for each other. */
#include "hstack/base/cleanup.h"
#include "hstack/wait/wait.h"

/* A wait with a timeout ends by itself, so it closes no cycle. */
static const struct thread *awaited_by(const struct thread *thread)
{
    const struct wait *wait = thread->latest && !thread->ended ? thread->latest->key.wait : NULL;
    return wait && !wait->timed ? wait->owner : NULL;
}

static bool all_unmoved(const struct deadlock *cycle, bool (*is_unmoved)(void *, const struct tally *),
                        void *context)
{
    /* Two rounds prove that, at a moment between them, all members were blocked at once. */
    for (int round = 0; round < 2 && is_unmoved; round++)
        VECTOR_FOR_EACH (member, &cycle->members)
            if (!is_unmoved(context, *member))
                return false;
    return true;
}

/* Its tallies may be newer ones, so this compares the threads and what they wait for. */
static bool still_holds(const struct deadlock *known)
{
    VECTOR_FOR_EACH (member, &known->members) {
        const struct thread *thread = (*member)->key.thread;
        const struct wait *wait = (*member)->key.wait;
        if (!wait->owner || awaited_by(thread) != wait->owner ||
            thread->latest->key.wait->address != wait->address)
            return false;
    }
    return true;
}

void deadlocks_find(struct profile *profile, bool (*is_unmoved)(void *context, const struct tally *tally),
                    void *context)
{
    /* Each thread waits for one other at most, so a path that meets itself has found a cycle. */
    AUTO_FREE size_t *path_of = xcalloc(profile->threads.count + 1, sizeof *path_of);
    VECTOR_FOR_EACH (known, &profile->deadlocks)
        if (still_holds(known))
            VECTOR_FOR_EACH (member, &known->members)
                path_of[(*member)->key.thread->id] = SIZE_MAX;

    for (size_t path = 1; path <= profile->threads.count; path++) {
        const struct thread *thread = profile->threads.items[path - 1];
        for (; thread && !path_of[thread->id]; thread = awaited_by(thread))
            path_of[thread->id] = path;
        if (!thread || path_of[thread->id] != path)
            continue;

        struct deadlock cycle = {0};
        for (const struct thread *member = thread; member != thread || !cycle.members.count;
             member = awaited_by(member))
            VECTOR_PUSH(&cycle.members, member->latest);
        if (all_unmoved(&cycle, is_unmoved, context))
            VECTOR_PUSH(&profile->deadlocks, cycle);
        else
            VECTOR_FREE(&cycle.members);
    }
}
