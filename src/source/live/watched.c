#include "watched.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/text.h"
#include "hstack/os/live_space.h"
#include "hstack/os/permission.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct profile *profile_of(const struct watched_process *process)
{
    return image_store_profile(code_map_store(process->map));
}

static int compare_tid_with_thread(const void *key, const void *element)
{
    return COMPARE(*(const pid_t *)key, (*(struct watched_thread *const *)element)->proc.task.tid);
}

struct watched_thread *watched_thread_find(const struct watched_process *process, pid_t tid)
{
    struct watched_thread **found = !process->threads.count
                                        ? NULL
                                        : bsearch(&tid, process->threads.items, process->threads.count,
                                                  sizeof *found, compare_tid_with_thread);
    return found ? *found : NULL;
}

static const struct thread *find_by_inner_tid(struct thread_finder *finder, pid_t inner_tid)
{
    struct watched_process *process = CONTAINER_OF(finder, struct watched_process, finder);
    if (process->space->inner_pid == process->space->pid) {
        const struct watched_thread *thread = watched_thread_find(process, inner_tid);
        return thread ? thread->thread : NULL;
    }
    VECTOR_FOR_EACH (thread, &process->threads) {
        struct task_status status;
        if ((*thread)->thread && !(*thread)->inner_tid && procfs_status((*thread)->proc.task, &status))
            (*thread)->inner_tid = status.inner_tid;
        if ((*thread)->thread && (*thread)->inner_tid == inner_tid)
            return (*thread)->thread;
    }
    return NULL;
}

static bool is_alive(const struct task_stat *stat)
{
    return stat->state != 'Z' && stat->state != 'X';
}

bool watched_thread_stat(struct watched_thread *thread, struct task_stat *stat)
{
    if (!proc_files_stat(&thread->proc, stat) ||
        (thread->start_ticks && stat->start_ticks != thread->start_ticks))
        return false;
    struct thread *model = thread->thread;
    if (strcmp(model->name, stat->name) != 0)
        model->name = text_intern(stat->name);
    if (model->tid == model->process->pid)
        model->process->name = model->name;
    model->state_letter = stat->state;
    return is_alive(stat);
}

static void release(struct watched_thread *thread)
{
    timer_close(TAKE(thread->timer));
    timer_close(TAKE(thread->metronome));
    proc_files_close(&thread->proc);
    VECTOR_FREE(&thread->owed_ticks);
}

void watched_thread_end(struct watched_thread *thread)
{
    release(thread);
    thread->process->live_count--;
    thread->process->has_lost_thread = true;
    profile_end_thread(profile_of(thread->process), TAKE(thread->thread));
}

static struct watched_thread *watch(struct watched_process *process, pid_t tid)
{
    struct task_id task = {process->process->pid, tid};
    /* A single snapshot reads the thread at once, and takes its name then. */
    struct task_stat stat = {0};
    bool can_wait = profile_of(process)->run.single && tid != task.pid;
    if (!can_wait && (!procfs_stat(task, &stat) || !is_alive(&stat)))
        return NULL;
    struct watched_thread *thread = NEW(struct watched_thread, .process = process,
                                        .proc = proc_files_at(task), .start_ticks = stat.start_ticks);
    thread->thread = profile_add_thread(profile_of(process), process->process, tid, stat.name);
    thread->thread->state_letter = stat.state;
    process->live_count++;
    return thread;
}

static int compare_threads(const void *a, const void *b)
{
    return compare_tid_with_thread(&(*(struct watched_thread *const *)a)->proc.task.tid, b);
}

static void drop_ended_threads(struct watched_process *process)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (thread, &process->threads) {
        if ((*thread)->thread)
            process->threads.items[kept++] = *thread;
        else
            free(*thread);
    }
    process->threads.count = kept;
}

bool watched_process_list_threads(struct watched_process *process)
{
    /* The folder has a link for each thread; its descriptor cannot lead to a later process with this id. */
    struct stat folder;
    if (fstat(process->task_folder, &folder) || folder.st_nlink <= 2 ||
        (folder.st_nlink - 2 == process->listed_count && !process->has_lost_thread))
        return false;
    process->has_lost_thread = false;
    drop_ended_threads(process);

    struct id_list listed = {0};
    VECTOR(struct watched_thread *) born = {0};
    pid_t pid = process->process->pid;
    process_list_threads(pid, &listed);
    process->listed_count = listed.ids.count;
    /* Ids wrap around, and the main thread is number 1 all the same. */
    size_t first = 0;
    while (first < listed.ids.count && listed.ids.items[first] < pid)
        first++;
    for (size_t i = 0; i < listed.ids.count; i++) {
        pid_t tid = listed.ids.items[(first + i) % listed.ids.count];
        bool is_wanted = (!process->only.ids.count || id_list_has(&process->only, tid)) &&
                         !watched_thread_find(process, tid);
        struct watched_thread *thread = is_wanted ? watch(process, tid) : NULL;
        if (thread)
            VECTOR_PUSH(&born, thread);
    }
    VECTOR_FOR_EACH (thread, &born)
        VECTOR_PUSH(&process->threads, *thread);
    VECTOR_SORT(&process->threads, compare_threads);

    bool any = born.count > 0;
    VECTOR_FREE(&born);
    VECTOR_FREE(&listed.ids);
    return any;
}

void watched_process_refresh(struct watched_process *process, uint64_t now)
{
    if (now < process->next_refresh)
        return;
    uint64_t start = clock_now();
    process->space->operations->refresh(process->space);
    process->next_refresh = now + MAX(SECOND, 1000 * (clock_now() - start));
}

void watched_process_note_exec(struct watched_process *process)
{
    process->space->operations->refresh(process->space);
    VECTOR_FOR_EACH (thread, &process->threads)
        watched_thread_stat(*thread, &(struct task_stat){0});
}

struct error *watched_process_open(struct image_store *store, struct process_entry *entry,
                                   struct watched_process **out)
{
    struct profile *profile = image_store_profile(store);
    struct task_id leader = {entry->pid, entry->pid};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", entry->pid);
    AUTO_CLOSE int task_folder = open(path, O_PATH | O_CLOEXEC);
    struct task_stat stat;
    struct address_space *space = NULL;
    struct error *error =
        procfs_stat(leader, &stat) ? live_space_open(profile, entry->pid, &space) : permission_error(leader);
    if (error)
        return error;

    struct watched_process *process = *out =
        NEW(struct watched_process, .process = profile_add_process(profile, entry->pid, stat.name),
            .space = space, .map = code_map_new(store, space), .finder = {find_by_inner_tid},
            .named = entry->named, .only = entry->only, .task_folder = take_fd(&task_folder),
            .cpu_of_others = INT64_MIN, .next_refresh = clock_now() + SECOND);
    entry->only = (struct id_list){0};
    clock_getcpuclockid(entry->pid, &process->clock);
    watched_process_list_threads(process);
    return NULL;
}

void watched_process_close(struct watched_process *process)
{
    VECTOR_FOR_EACH (thread, &process->threads) {
        release(*thread);
        free(*thread);
    }
    VECTOR_FREE(&process->threads);
    VECTOR_FREE(&process->only.ids);
    guard_close(&process->task_folder);
    code_map_free(process->map);
    live_space_close(process->space);
    error_free(process->refusal);
    free(process);
}
