#include "hstack/target/census.h"

#include "cgroup_members.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/target/refusal.h"

#include <errno.h>
#include <fcntl.h>

/* A process can join a cgroup without any being born. */
#define CGROUP_RECOUNT_INTERVAL (100 * MILLISECOND)

struct census_state {
    char *cgroup_folder;
    struct id_list seen;    /* every process of the last count */
    struct id_list members; /* those of them that are selected */
    int load_average;       /* it ends with the newest id that the kernel gave out */
    pid_t newest_id;
    bool had_births;
    uint64_t counted_at;
};

void census_list_threads(pid_t pid, struct id_list *threads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    id_list_read_folder(path, threads);
}

static void forget_found(struct census *census)
{
    VECTOR_FOR_EACH (entry, &census->found)
        VECTOR_FREE(&entry->only.ids);
    census->found.count = 0;
}

static struct census_entry *named_entry(struct census *census, pid_t pid)
{
    VECTOR_FOR_EACH (entry, &census->found)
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
static void add_named(struct census *census, pid_t id, bool as_thread)
{
    struct task_status status;
    if (!procfs_status((struct task_id){id, id}, &status)) {
        VECTOR_PUSH(
            &census->failures,
            as_thread
                ? error_new(ESRCH, "cannot read thread %d: there is no such thread. `top -H` lists them.", id)
                : refusal_error((struct task_id){id, id}));
        return;
    }
    const struct selection *selection = census->selection;
    struct census_entry *entry = named_entry(census, status.pid);
    if (!entry && as_thread && selection->pids.count && !selection->children) {
        VECTOR_PUSH(
            &census->failures,
            error_new(
                ESRCH,
                "cannot read thread %d: it belongs to process %d. Leave out the process, or name that one.",
                id, status.pid));
        return;
    }
    if (!entry)
        entry = VECTOR_PUSH(&census->found, (struct census_entry){.pid = status.pid, .named = true});
    if (as_thread || (id != status.pid && !is_listed(selection, status.pid))) {
        VECTOR_PUSH(&entry->only.ids, id);
        id_list_sort(&entry->only);
    }
}

static void keep_only_named_threads(struct census *census)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (entry, &census->found)
        if (entry->only.ids.count)
            census->found.items[kept++] = *entry;
    census->found.count = kept;
}

struct newcomer {
    pid_t pid, parent;
};

/* Ids wrap around, so a child may come before its parent: go round until no more are taken. */
static void take_newcomers(struct census *census, struct newcomer *newcomers, size_t count)
{
    struct census_state *state = census->state;
    bool takes_all = census->selection->all || state->cgroup_folder;
    for (size_t before = SIZE_MAX; before != census->found.count;) {
        before = census->found.count;
        for (size_t i = 0; i < count; i++) {
            if (newcomers[i].pid && (takes_all || id_list_has(&state->members, newcomers[i].parent))) {
                VECTOR_PUSH(&census->found, (struct census_entry){.pid = newcomers[i].pid});
                newcomers[i].pid = 0;
            }
        }
        for (size_t i = before; i < census->found.count; i++)
            VECTOR_PUSH(&state->members.ids, census->found.items[i].pid);
        id_list_sort(&state->members);
    }
}

static void count_processes(struct census *census)
{
    struct census_state *state = census->state;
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
    take_newcomers(census, newcomers.items, newcomers.count);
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

static bool ids_were_given_out(struct census_state *state)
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

struct error *census_open(struct census *census, const struct selection *selection)
{
    struct census_state *state = NEW(struct census_state, .load_average = -1);
    *census = (struct census){.selection = selection, .state = state};
    struct error *error = selection->cgroup ? cgroup_find(selection->cgroup, &state->cgroup_folder) : NULL;
    if (error)
        return error;

    VECTOR_FOR_EACH (id, &selection->pids)
        add_named(census, *id, false);
    VECTOR_FOR_EACH (id, &selection->tids)
        add_named(census, *id, true);
    if (selection->tids.count)
        keep_only_named_threads(census);
    VECTOR_FOR_EACH (entry, &census->found)
        VECTOR_PUSH(&state->members.ids, entry->pid);
    id_list_sort(&state->members);

    if (can_grow(selection)) {
        state->load_average = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
        state->had_births = ids_were_given_out(state);
        count_processes(census);
    }
    return NULL;
}

void census_update(struct census *census)
{
    struct census_state *state = census->state;
    forget_found(census);
    if (!can_grow(census->selection))
        return;
    /* An id is given out a moment before its process is listed, so count once more after the last birth. */
    bool births = ids_were_given_out(state);
    if (births || state->had_births ||
        (state->cgroup_folder && clock_now() - state->counted_at > CGROUP_RECOUNT_INTERVAL))
        count_processes(census);
    state->had_births = births;
}

void census_close(struct census *census)
{
    forget_found(census);
    VECTOR_FREE(&census->found);
    VECTOR_FOR_EACH (failure, &census->failures)
        error_free(*failure);
    VECTOR_FREE(&census->failures);
    if (!census->state)
        return;
    guard_close(&census->state->load_average);
    VECTOR_FREE(&census->state->seen.ids);
    VECTOR_FREE(&census->state->members.ids);
    free(census->state->cgroup_folder);
    free(TAKE(census->state));
}
