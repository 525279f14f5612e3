#include "hstack/os/process_list.h"

#include "cgroup_members.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/os/permission.h"

#include <errno.h>
#include <fcntl.h>

/* A process can join a cgroup without any being born. */
#define CGROUP_RECOUNT_INTERVAL (100 * MILLISECOND)

struct process_list_state {
    char *cgroup_folder;
    struct id_list seen;    /* every process of the last count */
    struct id_list members; /* those of them that are selected */
    int load_average;       /* it ends with the newest id that the kernel gave out */
    pid_t newest_id;
    bool had_births;
    uint64_t counted_at;
};

void process_list_threads(pid_t pid, struct id_list *threads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    id_list_read_folder(path, threads);
}

static void forget_found(struct process_list *process_list)
{
    VECTOR_FOR_EACH (entry, &process_list->found)
        VECTOR_FREE(&entry->only.ids);
    process_list->found.count = 0;
}

static struct process_entry *named_entry(struct process_list *process_list, pid_t pid)
{
    VECTOR_FOR_EACH (entry, &process_list->found)
        if (entry->pid == pid)
            return entry;
    return NULL;
}

static bool is_listed(const struct selection *selection, pid_t pid)
{
    VECTOR_FOR_EACH (listed, &selection->pids)
        if (*listed == pid)
            return true;
    return false;
}

/* `as_thread` is for the ids of -t, where a process's own id means its main thread. */
static void add_named(struct process_list *process_list, pid_t id, bool as_thread)
{
    struct task_status status;
    if (!procfs_status((struct task_id){id, id}, &status)) {
        VECTOR_PUSH(
            &process_list->failures,
            as_thread
                ? error_new(ESRCH, "cannot read thread %d: there is no such thread. `top -H` lists them.", id)
                : permission_error((struct task_id){id, id}));
        return;
    }
    const struct selection *selection = process_list->selection;
    struct process_entry *entry = named_entry(process_list, status.pid);
    if (!entry && as_thread && selection->pids.count && !selection->children) {
        VECTOR_PUSH(
            &process_list->failures,
            error_new(
                ESRCH,
                "cannot read thread %d: it belongs to process %d. Leave out the process, or name that one.",
                id, status.pid));
        return;
    }
    if (!entry)
        entry = VECTOR_PUSH(&process_list->found, (struct process_entry){.pid = status.pid, .named = true});
    if (as_thread || (id != status.pid && !is_listed(selection, status.pid))) {
        VECTOR_PUSH(&entry->only.ids, id);
        id_list_sort(&entry->only);
    }
}

static void keep_only_named_threads(struct process_list *process_list)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (entry, &process_list->found)
        if (entry->only.ids.count)
            process_list->found.items[kept++] = *entry;
    process_list->found.count = kept;
}

struct newcomer {
    pid_t pid, parent;
};

/* Ids wrap around, so a child may come before its parent: go round until no more are taken. */
static void take_newcomers(struct process_list *process_list, struct newcomer *newcomers, size_t count)
{
    struct process_list_state *state = process_list->state;
    bool takes_all = process_list->selection->all || state->cgroup_folder;
    for (size_t before = SIZE_MAX; before != process_list->found.count;) {
        before = process_list->found.count;
        for (size_t i = 0; i < count; i++) {
            if (newcomers[i].pid && (takes_all || id_list_has(&state->members, newcomers[i].parent))) {
                VECTOR_PUSH(&process_list->found, (struct process_entry){.pid = newcomers[i].pid});
                newcomers[i].pid = 0;
            }
        }
        for (size_t i = before; i < process_list->found.count; i++)
            VECTOR_PUSH(&state->members.ids, process_list->found.items[i].pid);
        id_list_sort(&state->members);
    }
}

static void count_processes(struct process_list *process_list)
{
    struct process_list_state *state = process_list->state;
    struct id_list present = {0};
    if (state->cgroup_folder)
        cgroup_add_members(state->cgroup_folder, &present);
    else
        id_list_read_folder("/proc", &present);
    id_list_sort(&present);

    VECTOR(struct newcomer) newcomers = {0};
    size_t seen = 0;
    VECTOR_FOR_EACH (pid, &present.ids) {
        struct task_stat stat;
        bool is_new = !id_list_has(&state->seen, *pid) && !id_list_has(&state->members, *pid) &&
                      procfs_stat((struct task_id){*pid, *pid}, &stat) && !stat.is_kernel_thread &&
                      *pid != getpid();
        /* A child of ours that has not execed is the holder, or a command that has yet to start. */
        if (is_new && stat.parent == getpid() && stat.forked_without_exec)
            continue;
        if (is_new)
            VECTOR_PUSH(&newcomers, (struct newcomer){*pid, stat.parent});
        present.ids.items[seen++] = *pid;
    }
    present.ids.count = seen;
    take_newcomers(process_list, newcomers.items, newcomers.count);
    VECTOR_FREE(&newcomers);

    size_t kept = 0;
    VECTOR_FOR_EACH (pid, &state->members.ids)
        if (id_list_has(&present, *pid))
            state->members.ids.items[kept++] = *pid;
    state->members.ids.count = kept;
    VECTOR_FREE(&state->seen.ids);
    state->seen = present;
    state->counted_at = clock_now();
}

static bool ids_were_given_out(struct process_list_state *state)
{
    char text[128];
    file_reread_small(state->load_average, text, sizeof text);
    const char *last = strrchr(text, ' ');
    pid_t previous = state->newest_id;
    state->newest_id = last ? (pid_t)strtol(last, NULL, 10) : 0;
    return state->newest_id == 0 || state->newest_id != previous;
}

static bool can_grow(const struct selection *selection)
{
    return (selection->children || selection->all || selection->cgroup) && selection->tids.count == 0;
}

struct error *process_list_open(struct process_list *process_list, const struct selection *selection)
{
    struct process_list_state *state = NEW(struct process_list_state, .load_average = -1);
    *process_list = (struct process_list){.selection = selection, .state = state};
    struct error *error = selection->cgroup ? cgroup_find(selection->cgroup, &state->cgroup_folder) : NULL;
    if (error)
        return error;

    VECTOR_FOR_EACH (id, &selection->pids)
        add_named(process_list, *id, false);
    VECTOR_FOR_EACH (id, &selection->tids)
        add_named(process_list, *id, true);
    if (selection->tids.count)
        keep_only_named_threads(process_list);
    VECTOR_FOR_EACH (entry, &process_list->found)
        VECTOR_PUSH(&state->members.ids, entry->pid);
    id_list_sort(&state->members);

    if (can_grow(selection)) {
        state->load_average = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
        state->had_births = ids_were_given_out(state);
        count_processes(process_list);
    }
    return NULL;
}

void process_list_update(struct process_list *process_list)
{
    struct process_list_state *state = process_list->state;
    forget_found(process_list);
    if (!can_grow(process_list->selection))
        return;
    /* An id is given out a moment before its process is listed, so count once more after the last birth. */
    bool births = ids_were_given_out(state);
    if (births || state->had_births ||
        (state->cgroup_folder && clock_now() - state->counted_at > CGROUP_RECOUNT_INTERVAL))
        count_processes(process_list);
    state->had_births = births;
}

void process_list_close(struct process_list *process_list)
{
    forget_found(process_list);
    VECTOR_FREE(&process_list->found);
    VECTOR_FOR_EACH (failure, &process_list->failures)
        error_free(*failure);
    VECTOR_FREE(&process_list->failures);
    if (!process_list->state)
        return;
    guard_close(&process_list->state->load_average);
    VECTOR_FREE(&process_list->state->seen.ids);
    VECTOR_FREE(&process_list->state->members.ids);
    free(process_list->state->cgroup_folder);
    free(TAKE(process_list->state));
}
