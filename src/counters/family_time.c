/* Follows the `children` files of /proc, and adds up CPU time. */
#include "family_time.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/table.h"
#include "hstack/os/process_list.h"
#include "hstack/os/procfs.h"

/* Each thread lists its own children. In a large pool, only the first ones are asked. */
enum { MOST_THREADS = 64 };

struct family_member {
    uint64_t key; /* its pid */
    bool has_all_children;
};

typedef TABLE(struct family_member) family_members;

/* False if some threads were not asked. */
static bool add_children(family_members *members, pid_t pid)
{
    struct id_list threads = {0}, children = {0};
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < MIN(threads.ids.count, MOST_THREADS); i++)
        process_list_children(pid, threads.ids.items[i], &children);
    VECTOR_FOR_EACH (child, &children.ids)
        if (*child != getpid())
            TABLE_ROW(members, (uint64_t)*child);
    bool is_complete = threads.ids.count <= MOST_THREADS;
    VECTOR_FREE(&threads.ids);
    VECTOR_FREE(&children.ids);
    return is_complete;
}

static uint64_t own_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read(clock) : 0;
}

static uint64_t time_of_ended_children(pid_t pid)
{
    struct task_stat stat;
    return procfs_stat((struct task_id){pid, pid}, &stat) ? stat.child_ticks * procfs_tick_ns() : 0;
}

struct family_time family_time_read(const struct profile *profile)
{
    family_members members = {0};
    VECTOR_FOR_EACH (process, &profile->processes)
        TABLE_ROW(&members, (uint64_t)(*process)->pid);
    size_t selected = members.count;

    struct family_time time = {0};
    for (size_t i = 0; i < members.count; i++) {
        pid_t pid = (pid_t)members.items[i].key;
        uint64_t ended = time_of_ended_children(pid), own = own_time(pid);
        /* The end of a child that was never seen would add all the time of its life at once. */
        bool has_all = add_children(&members, pid);
        members.items[i].has_all_children = has_all;
        time.least_ns += own + (has_all ? ended : 0);
        time.most_ns += own;
        time.has_children |= ended > 0;
    }
    VECTOR_FOR_EACH (member, &members)
        if (member->has_all_children)
            time.most_ns += time_of_ended_children((pid_t)member->key);
    time.size = members.count;
    time.has_children |= members.count > selected;
    TABLE_FREE(&members);
    return time;
}
