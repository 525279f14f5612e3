/* Chooses the search for a wait's other end by its system call and its descriptor. */
#include "ends.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"
#include "hstack/os/syscall_table.h"

#include <fcntl.h>
#include <signal.h>

static bool locks_file(const char *call)
{
    return text_lists("flock fcntl fcntl64", call);
}

static bool splices(const char *call)
{
    return spliced_descriptors(call, &(struct system_call){0}).input >= 0;
}

static bool opens_path(const struct syscall_row *row)
{
    return row->object == ON_PATH || row->object == ON_PATH_AT;
}

static const struct syscall_row *row_of(const struct wait *wait)
{
    bool is_in_call = wait->call && (wait->kind == WAIT_CALL || wait->kind == WAIT_DESCRIPTOR);
    return is_in_call && !text_ends_with(wait->object ?: "", CLOSED_SINCE) && !wait->kernel_stack
               ? syscall_table_find_name(wait->call)
               : NULL;
}

static bool wait_watches_descriptors(const struct wait *wait)
{
    const struct syscall_row *row = wait->kind == WAIT_DESCRIPTOR ? row_of(wait) : NULL;
    return row && (row->object == ON_POLL_ARRAY || row->object == ON_DESCRIPTOR_SETS ||
                   text_starts_with(wait->call, "epoll_"));
}

bool wait_may_have_other_end(const struct wait *wait)
{
    const struct syscall_row *row = row_of(wait);
    return wait->unseen_owner || wait_watches_descriptors(wait) ||
           (row &&
            (row->object == ON_CHILD || row->interruption == CALL_READS || row->interruption == CALL_WRITES ||
             locks_file(wait->call) || splices(wait->call) || opens_path(row)));
}

static int first_descriptor(const struct sleeper *sleeper)
{
    int32_t fd = -1;
    if (!arch_is_socketcall(sleeper->arch, &sleeper->call))
        return (int)sleeper->call.arguments[0];
    address_space_read(sleeper->space, sleeper->call.arguments[1], &fd, sizeof fd);
    return fd;
}

static struct other_end find_by_call(struct end_search *search, const struct sleeper *sleeper)
{
    const struct wait *wait = sleeper->wait;
    if (wait->owner || wait->unseen_owner)
        return lock_owner_find(sleeper);
    if (!wait_may_have_other_end(wait))
        return (struct other_end){0};
    const struct syscall_row *row = row_of(wait);
    if (row->object == ON_CHILD)
        return children_find(sleeper);
    if (locks_file(wait->call))
        return lock_holders_find(search, sleeper);
    if (splices(wait->call))
        return splice_end_find(search, sleeper);
    if (opens_path(row))
        return opened_end_find(sleeper, row->object);
    if (wait_watches_descriptors(wait))
        return watched_end_find(search, sleeper, row->object);
    return descriptor_end_find(search, sleeper, first_descriptor(sleeper),
                               row->interruption == CALL_WRITES ? O_WRONLY : O_RDONLY);
}

/* A call that has no timeout of its own is given one with a signal. /proc does not show whether an alarm is
 * set, so a handler for it counts. */
static bool may_have_timer(struct task_id task)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/timers", task.pid);
    AUTO_FCLOSE FILE *timers = fopen(path, "re");
    return procfs_caught_signals(task) & 1ULL << (SIGALRM - 1) || (timers && fgetc(timers) != EOF);
}

struct other_end other_end_find(struct end_search *search, const struct sleeper *sleeper)
{
    struct other_end end = find_by_call(search, sleeper);
    /* No signal ends a wait for a pthread lock. */
    bool has_no_other_way_out =
        end.is_certain && (end.thread.tid || (end.processes.ids.count && !may_have_timer(sleeper->task)));
    end.doubt = has_no_other_way_out ? end.doubt : NULL;
    end.is_certain = has_no_other_way_out && !end.doubt;
    return end;
}

bool other_end_has_no_socket_timeout(const struct other_end *end, const struct sleeper *sleeper)
{
    VECTOR_FOR_EACH (socket, &end->sockets)
        if (!socket_wait_is_endless(sleeper->task, socket))
            return false;
    return true;
}

void end_search_free(struct end_search *search)
{
    open_files_free(&search->files);
}
