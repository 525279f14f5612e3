/* Scans /proc or a cgroup for the selected processes. */
#include "hstack/os/process_list.h"

#include "cgroup_members.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/os/permission.h"
#include "hstack/os/process_name.h"

#include <errno.h>
#include <fcntl.h>

/* A process can join a cgroup without a fork, so a cgroup is also scanned at this interval. */
#define CGROUP_RESCAN_INTERVAL (100 * MILLISECOND)

/* An exec gives a process its name without a new id, so all names are read again, in this part of the time.
 */
#define NAME_RESCAN_INTERVAL (200 * MILLISECOND)
enum { NAME_SCAN_SHARE = 200 };

struct process_list_state {
    char *cgroup_folder;
    struct id_list seen;    /* every process of the last scan */
    struct id_list members; /* those of them that are selected */
    int load_average;       /* /proc/loadavg, whose last field is the newest pid */
    pid_t newest_id;
    bool had_new_ids;
    uint64_t scanned_at;
    struct id_list with_name; /* in the last scan of names */
    uint64_t names_due_at;
};

static void forget_found(struct process_list *list)
{
    VECTOR_FOR_EACH (entry, &list->found)
        VECTOR_FREE(&entry->only.ids);
    list->found.count = 0;
}

static struct process_entry *named_entry(struct process_list *list, pid_t pid)
{
    VECTOR_FOR_EACH (entry, &list->found)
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
static void add_named(struct process_list *list, pid_t id, bool as_thread)
{
    struct task_status status;
    if (!procfs_status((struct task_id){id, id}, &status)) {
        if (list->selection->is_inherited)
            return;
        VECTOR_PUSH(
            &list->failures,
            as_thread
                ? error_new(ESRCH, "cannot read thread %d: there is no such thread. `top -H` lists them.", id)
                : permission_error((struct task_id){id, id}));
        return;
    }
    const struct selection *selection = list->selection;
    struct process_entry *entry = named_entry(list, status.pid);
    if (!entry && as_thread && selection->pids.count && !selection->children) {
        VECTOR_PUSH(
            &list->failures,
            error_new(
                ESRCH,
                "cannot read thread %d: it belongs to process %d. Leave out the process, or name that one.",
                id, status.pid));
        return;
    }
    if (!entry)
        entry = VECTOR_PUSH(&list->found,
                            (struct process_entry){.pid = status.pid, .named = !selection->is_inherited});
    if (as_thread || (id != status.pid && !is_listed(selection, status.pid))) {
        VECTOR_PUSH(&entry->only.ids, id);
        id_list_sort(&entry->only);
    }
}

static void keep_only_named_threads(struct process_list *list)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (entry, &list->found)
        if (entry->only.ids.count)
            list->found.items[kept++] = *entry;
    list->found.count = kept;
}

struct new_process {
    pid_t pid, parent;
};

/* Ids wrap around, so a child may come before its parent: repeat until no more are selected. */
static void select_new_processes(struct process_list *list, struct new_process *fresh, size_t count)
{
    struct process_list_state *state = list->state;
    bool takes_all = list->selection->all || state->cgroup_folder;
    for (size_t before = SIZE_MAX; before != list->found.count;) {
        before = list->found.count;
        for (size_t i = 0; i < count; i++) {
            if (fresh[i].pid && (takes_all || id_list_has(&state->members, fresh[i].parent))) {
                VECTOR_PUSH(&list->found, (struct process_entry){.pid = fresh[i].pid});
                fresh[i].pid = 0;
            }
        }
        for (size_t i = before; i < list->found.count; i++)
            VECTOR_PUSH(&state->members.ids, list->found.items[i].pid);
        id_list_sort(&state->members);
    }
}

static void scan_processes(struct process_list *list)
{
    struct process_list_state *state = list->state;
    struct id_list present = {0};
    if (state->cgroup_folder)
        cgroup_add_members(state->cgroup_folder, &present);
    else
        id_list_read_folder("/proc", &present);
    id_list_sort(&present);

    VECTOR(struct new_process) fresh = {0};
    size_t seen = 0;
    pid_t supervisor = list->selection->supervisor;
    VECTOR_FOR_EACH (pid, &present.ids) {
        struct task_stat stat;
        bool is_new = !id_list_has(&state->seen, *pid) && !id_list_has(&state->members, *pid) &&
                      procfs_stat((struct task_id){*pid, *pid}, &stat) && !stat.is_kernel_thread &&
                      *pid != getpid() && *pid != supervisor;
        /* A child of ours that has not execed is a ptrace helper, a watcher, or a command that has yet to
         * start. */
        if (is_new && (stat.parent == getpid() || (supervisor && stat.parent == supervisor)) &&
            stat.forked_without_exec)
            continue;
        if (is_new)
            VECTOR_PUSH(&fresh, (struct new_process){*pid, stat.parent});
        present.ids.items[seen++] = *pid;
    }
    present.ids.count = seen;
    select_new_processes(list, fresh.items, fresh.count);
    VECTOR_FREE(&fresh);

    size_t kept = 0;
    VECTOR_FOR_EACH (pid, &state->members.ids)
        if (id_list_has(&present, *pid))
            state->members.ids.items[kept++] = *pid;
    state->members.ids.count = kept;
    VECTOR_FREE(&state->seen.ids);
    state->seen = present;
    state->scanned_at = clock_now();
}

static bool ids_were_allocated(struct process_list_state *state)
{
    char text[128];
    file_reread_small(state->load_average, text, sizeof text);
    const char *last = strrchr(text, ' ');
    pid_t previous = state->newest_id;
    state->newest_id = last ? (pid_t)strtol(last, NULL, 10) : 0;
    return state->newest_id == 0 || state->newest_id != previous;
}

static void scan_names(struct process_list *list)
{
    struct process_list_state *state = list->state;
    if (!list->selection->names.count || list->selection->tids.count || clock_now() < state->names_due_at)
        return;
    uint64_t used_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct selection matches = {0};
    VECTOR_FOR_EACH (name, &list->selection->names)
        processes_select_by_name(&matches, &(struct nearest){.wanted = *name});
    VECTOR_FOR_EACH (pid, &matches.pids)
        if (!id_list_has(&state->with_name, *pid) && !named_entry(list, *pid))
            VECTOR_PUSH(&list->found, (struct process_entry){.pid = *pid});
    state->with_name.ids.count = 0;
    VECTOR_FOR_EACH (pid, &matches.pids) {
        VECTOR_PUSH(&state->with_name.ids, *pid);
        if (list->selection->children)
            VECTOR_PUSH(&state->members.ids, *pid);
    }
    id_list_sort(&state->with_name);
    id_list_sort(&state->members);
    VECTOR_FREE(&matches.pids);
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used_before;
    state->names_due_at = clock_now() + MAX(NAME_RESCAN_INTERVAL, NAME_SCAN_SHARE * cost);
}

static bool can_grow(const struct selection *selection)
{
    return (selection->children || selection->all || selection->cgroup) && selection->tids.count == 0;
}

struct error *process_list_open(struct process_list *list, const struct selection *selection)
{
    struct process_list_state *state = NEW(struct process_list_state, .load_average = -1);
    *list = (struct process_list){.selection = selection, .state = state};
    struct error *error = selection->cgroup ? cgroup_find(selection->cgroup, &state->cgroup_folder) : NULL;
    if (error)
        return error;

    VECTOR_FOR_EACH (id, &selection->pids)
        add_named(list, *id, false);
    VECTOR_FOR_EACH (id, &selection->tids)
        add_named(list, *id, true);
    if (selection->tids.count)
        keep_only_named_threads(list);
    VECTOR_FOR_EACH (entry, &list->found)
        VECTOR_PUSH(&state->members.ids, entry->pid);
    id_list_sort(&state->members);
    scan_names(list);

    if (can_grow(selection)) {
        state->load_average = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
        state->had_new_ids = ids_were_allocated(state);
        scan_processes(list);
    }
    return NULL;
}

void process_list_update(struct process_list *list)
{
    struct process_list_state *state = list->state;
    forget_found(list);
    scan_names(list);
    if (!can_grow(list->selection))
        return;
    /* A pid is allocated shortly before /proc lists it, so scan once more after the last new one. */
    bool has_new_ids = ids_were_allocated(state);
    if (has_new_ids || state->had_new_ids ||
        (state->cgroup_folder && clock_now() - state->scanned_at > CGROUP_RESCAN_INTERVAL))
        scan_processes(list);
    state->had_new_ids = has_new_ids;
}

void process_list_close(struct process_list *list)
{
    forget_found(list);
    VECTOR_FREE(&list->found);
    VECTOR_FOR_EACH (failure, &list->failures)
        error_free(*failure);
    VECTOR_FREE(&list->failures);
    if (!list->state)
        return;
    guard_close(&list->state->load_average);
    VECTOR_FREE(&list->state->seen.ids);
    VECTOR_FREE(&list->state->members.ids);
    VECTOR_FREE(&list->state->with_name.ids);
    free(list->state->cgroup_folder);
    free(TAKE(list->state));
}
