/* Compares a name with those of the processes in /proc. */
#include "hstack/os/process_name.h"

#include "hstack/base/text.h"
#include "hstack/os/process_list.h"
#include "hstack/os/procfs.h"

#include <limits.h>
#include <unistd.h>

/* Empty if the link may not be read. */
static const char *read_program_name(struct task_id task, char path[static PATH_MAX])
{
    static const char deleted[] = " (deleted)";
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/task/%d/exe", task.pid, task.tid);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    if (text_ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    return basename(path);
}

/* The main thread is a zombie from its own exit on, while others may still run. 0 if none does. */
static pid_t other_thread(pid_t pid)
{
    struct id_list threads = {0};
    pid_t found = 0;
    process_list_threads(pid, &threads);
    VECTOR_FOR_EACH (tid, &threads.ids)
        found = *tid == pid ? found : *tid;
    VECTOR_FREE(&threads.ids);
    return found;
}

static bool has_name(pid_t pid, struct nearest *names)
{
    struct task_stat stat;
    if (pid == getpid() || !procfs_stat((struct task_id){pid, pid}, &stat) || stat.is_kernel_thread)
        return false;
    pid_t tid = stat.state == 'Z' ? other_thread(pid) : pid;
    if (!tid)
        return false;
    char path[PATH_MAX];
    const char *program = read_program_name((struct task_id){pid, tid}, path);
    if (strcmp(stat.name, names->wanted) == 0 || strcmp(program, names->wanted) == 0)
        return true;
    nearest_offer(names, stat.name);
    if (*program)
        nearest_offer(names, program);
    return false;
}

bool processes_select_by_name(struct selection *selection, struct nearest *names)
{
    struct id_list all = {0};
    size_t before = selection->pids.count;
    id_list_read_folder("/proc", &all);
    VECTOR_FOR_EACH (pid, &all.ids)
        if (has_name(*pid, names))
            VECTOR_PUSH(&selection->pids, *pid);
    VECTOR_FREE(&all.ids);
    return selection->pids.count > before;
}
