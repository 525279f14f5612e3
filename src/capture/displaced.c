/* Finds the thread that the caller displaces when it wakes on a CPU. */
#include "displaced.h"

#include "hstack/base/clock.h"

#include <sched.h>
#include <unistd.h>

/* A later wake-up came when the scheduler chose, which is mostly when a thread went to sleep or made a call.
 */
#define LATEST_WAKE_UP (60 * MICROSECOND)
/* The scheduler stamps both tasks of a switch from one clock, which it may read twice. */
#define SAME_SWITCH MICROSECOND
/* The shortest sleep after which the caller's own run has stopped shaping the target's. */
#define SHORTEST_SLEEP (40 * MICROSECOND)

static void forget_candidates(struct displaced_finder *finder)
{
    VECTOR_FOR_EACH (files, &finder->candidates)
        proc_files_close(&files->proc);
    TABLE_FREE(&finder->candidates);
}

struct proc_files *displaced_files(struct displaced_finder *finder, struct task_id task)
{
    struct watched_files *files = TABLE_ROW(&finder->candidates, (uint64_t)task.tid);
    if (!files->proc.task.tid) {
        files->proc = proc_files_at(task);
        proc_files_keep(&files->proc, PROC_FILE_COUNT);
    }
    return &files->proc;
}

static bool move_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    return sched_setaffinity(0, sizeof set, &set) == 0;
}

static bool was_displaced(struct displaced_finder *finder, struct proc_files *proc, uint64_t switched_at,
                          uint64_t tolerance, int cpu)
{
    uint64_t last_ran = finder->last_ran = proc_files_last_ran(proc);
    struct task_stat stat;
    return last_ran <= switched_at && switched_at - last_ran <= tolerance && proc_files_stat(proc, &stat) &&
           stat.cpu == cpu && stat.state == 'R' && !stat.is_exiting;
}

const struct stop_candidate *displaced_find(struct displaced_finder *finder,
                                            const struct stop_request *request, enum stop_status *why_not)
{
    if (!finder->own.task.tid) {
        finder->own = proc_files_at((struct task_id){getpid(), gettid()});
        proc_files_keep(&finder->own, PROC_FILE_COUNT);
        proc_files_last_ran(&finder->own);
    }
    if (finder->candidates.count > 2 * MOST_CANDIDATES)
        forget_candidates(finder);
    *why_not = STOP_NOT_RUNNING;
    if (!move_to(request->cpu))
        return NULL;

    uint64_t earliest = clock_now() + SHORTEST_SLEEP, moment = MAX(request->moment, earliest);
    uint64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    clock_sleep_until(moment);
    bool is_late = moment > request->moment || clock_now() > moment + LATEST_WAKE_UP;
    uint64_t switched_at = proc_files_last_ran(&finder->own);
    /* A scheduler tick moves our own stamp on. That matters on a slow machine, and does no harm where a
     * thread may be late. */
    uint64_t own_run = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    for (size_t i = 0; i < request->count && switched_at; i++) {
        const struct stop_candidate *candidate = &request->candidates[i];
        if (is_late && !candidate->may_be_late)
            continue;
        struct proc_files *proc = displaced_files(finder, candidate->task);
        enum proc_state state = proc_files_registers(proc, NULL, &(struct snapshot){0});
        if (state == PROC_RUNNING &&
            was_displaced(finder, proc, switched_at, candidate->may_be_late ? own_run : SAME_SWITCH,
                          request->cpu))
            return candidate;
        if (state == PROC_REFUSED)
            *why_not = STOP_REFUSED;
        if (state == PROC_GONE)
            proc_files_close(proc), proc->task.tid = 0;
    }
    return NULL;
}

/* The scheduler stamps a thread anew when it gets a CPU, and when it is moved to another. */
bool displaced_has_run(struct displaced_finder *finder, struct task_id task)
{
    return proc_files_last_ran(displaced_files(finder, task)) != finder->last_ran;
}

void displaced_copy_heap(struct displaced_finder *finder, const struct stop_candidate *candidate,
                         void *buffer, struct stop_result *result)
{
    candidate->heap->copy(candidate->heap, (struct heap_source){candidate->task.tid}, buffer);
    if (displaced_has_run(finder, candidate->task))
        return;
    result->status = STOP_HEAP_COPIED;
    result->task = candidate->task;
    result->generation = candidate->generation;
    result->snapshot.heap_copy = buffer;
}

void displaced_finder_free(struct displaced_finder *finder)
{
    forget_candidates(finder);
    if (finder->own.task.tid)
        proc_files_close(&finder->own);
}
