/* Lists a thread's children. */
#include "hstack/os/process_list.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/os/procfs.h"

/* A scan reads a file of every process, so its result is used for this long. */
#define SCAN_LIFE (50 * MILLISECOND)

struct child {
    pid_t pid, parent;
    uint64_t start_ticks;
};

static int compare_births(const void *first, const void *second)
{
    const struct child *a = first, *b = second;
    return COMPARE(a->start_ticks, b->start_ticks) ?: COMPARE(a->pid, b->pid);
}

static void add_by_scan(pid_t parent, struct id_list *children)
{
    static VECTOR(struct child) all;
    static uint64_t expiry;
    if (clock_now() >= expiry) {
        struct id_list processes = {0};
        struct task_stat stat;
        id_list_read_folder("/proc", &processes);
        all.count = 0;
        VECTOR_FOR_EACH (pid, &processes.ids)
            if (procfs_stat((struct task_id){*pid, *pid}, &stat))
                VECTOR_PUSH(&all, (struct child){*pid, stat.parent, stat.start_ticks});
        VECTOR_FREE(&processes.ids);
        VECTOR_SORT(&all, compare_births);
        expiry = clock_now() + SCAN_LIFE;
    }
    VECTOR_FOR_EACH (child, &all)
        if (child->parent == parent)
            VECTOR_PUSH(&children->ids, child->pid);
}

/* The `children` file needs CONFIG_PROC_CHILDREN, or CONFIG_CHECKPOINT_RESTORE before Linux 4.2. */
static bool kernel_lists_children(void)
{
    static int lists = -1;
    if (lists < 0) {
        AUTO_CLOSE int fd = procfs_open((struct task_id){getpid(), getpid()}, "children");
        lists = fd >= 0;
    }
    return lists;
}

void process_list_children(pid_t pid, pid_t tid, struct id_list *children)
{
    AUTO_FREE char *text = procfs_read_all((struct task_id){pid, tid}, "children");
    if (text || kernel_lists_children())
        id_list_parse(text, children);
    else
        add_by_scan(pid, children);
}
