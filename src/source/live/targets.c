/* Keeps the lists of live processes and threads, and adds each to the profile. */
#include "targets.h"

#include "durations.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/search.h"
#include "hstack/base/text.h"
#include "hstack/os/live_space.h"
#include "hstack/os/permission.h"
#include "hstack/runtime/runtime.h"
#include "hstack/unwind/heap_frames.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define INSERT(vector, position, value) \
    ({ \
        size_t at_ = (position); \
        VECTOR_PUSH(vector, NULL); \
        memmove((vector)->items + at_ + 1, (vector)->items + at_, \
                ((vector)->count - 1 - at_) * sizeof *(vector)->items); \
        (vector)->items[at_] = (value); \
    })

static size_t process_position(const struct targets *targets, pid_t pid)
{
    return SEARCH_FIRST(targets->processes.count, i, targets->processes.items[i]->process->pid >= pid);
}

static size_t thread_position(const struct live_process *process, pid_t tid)
{
    return SEARCH_FIRST(process->threads.count, i, process->threads.items[i]->proc.task.tid >= tid);
}

struct live_process *targets_find_process(const struct targets *targets, pid_t pid)
{
    size_t at = process_position(targets, pid);
    struct live_process *process = at < targets->processes.count ? targets->processes.items[at] : NULL;
    return process && process->process->pid == pid ? process : NULL;
}

static struct live_thread *find_thread(const struct live_process *process, pid_t tid)
{
    size_t at = thread_position(process, tid);
    struct live_thread *thread = at < process->threads.count ? process->threads.items[at] : NULL;
    return thread && thread->proc.task.tid == tid ? thread : NULL;
}

struct live_thread *targets_find(const struct targets *targets, struct task_id task)
{
    const struct live_process *process = targets_find_process(targets, task.pid);
    return process ? find_thread(process, task.tid) : NULL;
}

pid_t live_thread_inner_tid(struct live_thread *thread)
{
    const struct address_space *space = thread->process->space;
    struct task_status status;
    if (space->inner_pid == space->pid)
        return thread->proc.task.tid;
    if (!thread->inner_tid && procfs_status(thread->proc.task, &status))
        thread->inner_tid = status.inner_tid;
    return thread->inner_tid;
}

const struct heap_plan *live_thread_heap_plan(struct live_thread *thread)
{
    struct code_map *map = thread->process->map;
    if (!map || !heap_frames_exist(map))
        return NULL;
    if (!thread->heap_plan)
        thread->heap_plan = xcalloc(1, sizeof *thread->heap_plan);
    return heap_frames_plan(map, live_thread_inner_tid(thread), thread->heap_plan) ? thread->heap_plan : NULL;
}

static const struct thread *find_by_inner_tid(struct thread_finder *finder, pid_t inner_tid)
{
    struct live_process *process = CONTAINER_OF(finder, struct live_process, finder);
    if (process->space->inner_pid == process->space->pid) {
        const struct live_thread *thread = find_thread(process, inner_tid);
        return thread && !thread->ended_at ? thread->thread : NULL;
    }
    VECTOR_FOR_EACH (thread, &process->threads)
        if (!(*thread)->ended_at && live_thread_inner_tid(*thread) == inner_tid)
            return (*thread)->thread;
    return NULL;
}

static bool is_alive(const struct task_stat *stat)
{
    return stat->state != 'Z' && stat->state != 'X';
}

static void add_ticks(struct thread_load *load, const struct task_stat *before, const struct task_stat *now)
{
    enum { MOST_TICKS = 100 };
    load->user_ticks += (double)(now->user_ticks - before->user_ticks);
    load->system_ticks += (double)(now->system_ticks - before->system_ticks);
    double kept = MIN(1, MOST_TICKS / MAX(1, load->user_ticks + load->system_ticks));
    load->user_ticks *= kept;
    load->system_ticks *= kept;
}

/* A stop makes it run twice: to the stop, and back to sleep. On a busy CPU it may be preempted on the way. */
bool live_thread_ran_only_for_stop(struct live_thread *thread, uint64_t runs)
{
    if (runs <= thread->stopped.runs + 2)
        return true;
    uint64_t sleeps = proc_files_sleeps(&thread->proc);
    return sleeps && sleeps <= thread->stopped.sleeps;
}

bool live_thread_is_steady(const struct live_thread *thread)
{
    return thread->load.cpu_ns >= thread->load.sleeps * STEADY_RUN || thread->load.sleeps <= 2;
}

/* se.exec_start is missing from kernels built without CONFIG_SCHED_DEBUG. */
static bool kernel_shows_switches(void)
{
    static int shows = -1;
    if (shows < 0) {
        struct proc_files own = proc_files_at((struct task_id){getpid(), gettid()});
        shows = proc_files_last_ran(&own) != 0;
    }
    return shows;
}

bool live_thread_can_be_displaced(const struct live_thread *thread)
{
    return !thread->stat.is_realtime && kernel_shows_switches();
}

enum { DEEP_SAMPLES_TO_STOP = 2, MOST_DEEP_SAMPLES = 4 };

bool live_thread_is_mostly_in_kernel(const struct live_thread *thread)
{
    return thread->load.system_ticks > thread->load.user_ticks;
}

void live_thread_note_depth(struct live_thread *thread, bool is_too_deep)
{
    if (is_too_deep)
        thread->deep_samples = MIN(thread->deep_samples + 1, MOST_DEEP_SAMPLES);
    else if (thread->deep_samples)
        thread->deep_samples--;
}

bool live_thread_is_deep(const struct live_thread *thread)
{
    return thread->deep_samples >= DEEP_SAMPLES_TO_STOP;
}

void live_thread_rename(struct live_thread *thread, const char *name)
{
    struct thread *model = thread->thread;
    const char *shown = thread->runtime_name ?: name;
    model->has_runtime_name = thread->runtime_name;
    if (strcmp(model->name, shown) != 0)
        model->name = text_intern(shown);
    if (model->tid == model->process->pid && strcmp(model->process->name, name) != 0)
        model->process->name = text_intern(name);
}

/* A new thread may not have its name yet, and is asked again sooner. */
static void ask_runtime_for_name(struct live_thread *thread)
{
    struct code_map *map = thread->process->map;
    if (!map || !runtime_of(map)) {
        thread->runtime_name = NULL;
    } else if (clock_now() >= thread->next_naming) {
        thread->runtime_name =
            runtime_thread_name(map, live_thread_inner_tid(thread)) ?: thread->runtime_name;
        thread->next_naming = clock_now() + (thread->runtime_name ? SECOND : SECOND / 20);
    }
}

bool live_thread_stat(struct live_thread *thread)
{
    struct task_stat stat;
    if (!proc_files_stat(&thread->proc, &stat) ||
        (thread->stat.start_ticks && stat.start_ticks != thread->stat.start_ticks))
        return false;
    /* A thread that execs takes over the id of the main thread, with its own times. */
    if (stat.user_ticks >= thread->stat.user_ticks && stat.system_ticks >= thread->stat.system_ticks)
        add_ticks(&thread->load, &thread->stat, &stat);
    thread->stat = stat;
    ask_runtime_for_name(thread);
    live_thread_rename(thread, stat.name);
    thread->thread->state_letter = stat.state;
    return is_alive(&stat);
}

static struct live_thread *add_thread(struct live_process *process, pid_t tid, const char *name)
{
    struct targets *targets = process->targets;
    struct live_thread *thread =
        NEW(struct live_thread, profile_add_thread(targets->profile, process->process, tid, name), process,
            .account = account_start(targets->slot, 1 - drand48()),
            .proc = proc_files_at((struct task_id){process->process->pid, tid}));
    process->live_count++;
    INSERT(&process->threads, thread_position(process, tid), thread);
    return thread;
}

static void add_listed_thread(struct live_process *process, pid_t tid)
{
    /* A single snapshot reads the thread at once, and takes its name then. */
    struct task_stat stat = {0};
    bool can_wait = process->targets->profile->run.single && tid != process->process->pid;
    if (can_wait || (procfs_stat((struct task_id){process->process->pid, tid}, &stat) && is_alive(&stat)))
        add_thread(process, tid, stat.name)->thread->state_letter = stat.state;
}

bool live_process_list_threads(struct live_process *process)
{
    /* The folder has a link for each thread; its descriptor cannot lead to a later process with this id. */
    struct stat folder;
    if (fstat(process->task_folder, &folder) || folder.st_nlink <= 2 ||
        (folder.st_nlink - 2 == process->listed_count && !process->has_lost_thread))
        return false;
    process->has_lost_thread = false;

    struct id_list listed = {0};
    pid_t pid = process->process->pid;
    process_list_threads(pid, &listed);
    process->listed_count = listed.ids.count;
    /* Ids wrap around, and the main thread is number 1 all the same. */
    size_t first = SEARCH_FIRST(listed.ids.count, i, listed.ids.items[i] >= pid);
    size_t known = process->threads.count;
    for (size_t i = 0; i < listed.ids.count; i++) {
        pid_t tid = listed.ids.items[(first + i) % listed.ids.count];
        if ((!process->only.ids.count || id_list_has(&process->only, tid)) && !find_thread(process, tid))
            add_listed_thread(process, tid);
    }
    VECTOR_FREE(&listed.ids);
    return process->threads.count > known;
}

void live_process_refresh(struct live_process *process, uint64_t now)
{
    if (now < process->next_refresh)
        return;
    uint64_t start = clock_now();
    process->space->operations->refresh(process->space);
    process->next_refresh = now + MAX(SECOND, 1000 * (clock_now() - start));
}

void live_thread_end(struct live_thread *thread, bool is_refused, uint64_t now)
{
    struct live_process *process = thread->process;
    if (is_refused && !process->refusal)
        process->refusal = permission_error(thread->proc.task);
    proc_files_close(&thread->proc);
    thread->ended_at = now;
    thread->is_asleep = false;
    process->live_count--;
}

static struct live_process *add_process(struct targets *targets, pid_t pid, pid_t parent, const char *name)
{
    struct live_process *process =
        NEW(struct live_process, targets, profile_add_process(targets->profile, pid, name), parent,
            .finder = {find_by_inner_tid}, .task_folder = -1, .cpu_of_others = INT64_MIN);
    INSERT(&targets->processes, process_position(targets, pid), process);
    return process;
}

static void use_space(struct live_process *process, struct address_space *space)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->process->pid);
    process->task_folder = open(path, O_PATH | O_CLOEXEC);
    process->space = space;
    process->map = code_map_new(process->targets->store, space);
    process->next_refresh = clock_now() + SECOND;
    clock_getcpuclockid(process->process->pid, &process->clock);
}

bool live_process_attach(struct live_process *process)
{
    struct address_space *space = NULL;
    if (!process->space)
        error_free(live_space_open(process->targets->profile, process->process->pid, &space));
    if (space)
        use_space(process, space);
    return process->space;
}

void targets_report(struct targets *targets, struct error *error, bool named)
{
    if (named) {
        VECTOR_PUSH(&targets->source->failures, error);
        return;
    }
    targets->profile->run.unreadable_processes += error->code != ESRCH;
    error_free(error);
}

struct live_process *targets_open_process(struct targets *targets, struct process_entry *entry)
{
    struct live_process *process = targets_find_process(targets, entry->pid);
    if (process)
        return process;
    struct task_id leader = {entry->pid, entry->pid};
    struct task_stat stat;
    struct address_space *space = NULL;
    struct error *error = procfs_stat(leader, &stat) ? live_space_open(targets->profile, entry->pid, &space)
                                                     : permission_error(leader);
    if (error) {
        targets_report(targets, error, entry->named);
        return NULL;
    }
    process = add_process(targets, entry->pid, stat.parent, stat.name);
    process->is_born = stat.start_ticks >= targets->start_ticks;
    process->named = entry->named;
    process->only = entry->only;
    entry->only = (struct id_list){0};
    use_space(process, space);
    live_process_list_threads(process);
    return process;
}

struct live_thread *targets_add_sampled(struct targets *targets, struct task_id task, pid_t parent,
                                        const char *process_name, const char *name)
{
    struct live_process *process = targets_find_process(targets, task.pid);
    if (!process) {
        process = add_process(targets, task.pid, parent, process_name);
        process->is_born = true;
    }
    struct live_thread *thread = find_thread(process, task.tid);
    return thread ? thread : add_thread(process, task.tid, name);
}

static void free_thread(struct live_thread *thread)
{
    account_free(&thread->account, &thread->process->targets->totals);
    proc_files_close(&thread->proc);
    free(thread->heap_plan);
    free(thread);
}

static void free_process(struct live_process *process)
{
    VECTOR_FOR_EACH (thread, &process->threads)
        free_thread(*thread);
    VECTOR_FREE(&process->threads);
    VECTOR_FREE(&process->only.ids);
    guard_close(&process->task_folder);
    if (process->space) {
        code_map_free(process->map);
        live_space_close(process->space);
    }
    error_free(process->refusal);
    free(process);
}

void targets_remove_ended_threads(struct live_process *process, uint64_t time)
{
    if (process->live_count == process->threads.count)
        return;
    size_t kept = 0;
    VECTOR_FOR_EACH (item, &process->threads) {
        struct live_thread *thread = *item;
        if (!thread->ended_at || thread->ended_at >= time) {
            process->threads.items[kept++] = thread;
            continue;
        }
        process->ended.booked += thread->cpu_before_run + (double)thread->account.running_slots;
        process->ended.samples += (double)thread->account.running_slots;
        process->has_lost_thread = true;
        profile_end_thread(process->targets->profile, thread->thread);
        free_thread(thread);
    }
    process->threads.count = kept;
}

void targets_remove_process(struct live_process *process)
{
    struct targets *targets = process->targets;
    if (process->refusal)
        targets_report(targets, TAKE(process->refusal), process->named);
    if (process->ended.thread)
        profile_end_thread(targets->profile, process->ended.thread);

    /* Its CPU time turns up in its parent's total once that has waited for it. */
    struct live_process *parent = targets_find_process(targets, process->parent);
    if (parent) {
        parent->ended.booked += process->ended.booked;
        parent->ended.samples += process->ended.samples;
    }
    size_t at = process_position(targets, process->process->pid);
    struct live_process **items = targets->processes.items;
    memmove(items + at, items + at + 1, (--targets->processes.count - at) * sizeof *items);
    free_process(process);
}

void targets_free(struct targets *targets)
{
    VECTOR_FOR_EACH (process, &targets->processes)
        free_process(*process);
    VECTOR_FREE(&targets->processes);
}
