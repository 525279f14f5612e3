/* Reads a running process's mappings, memory and mapped files through /proc. */
#include "hstack/os/live_space.h"

#include "descriptor.h"
#include "hstack/arch/arch.h"
#include "hstack/base/cleanup.h"
#include "hstack/os/maps_text.h"
#include "hstack/os/permission.h"
#include "hstack/os/process_list.h"
#include "hstack/os/process_memory.h"
#include "mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct live_space {
    struct address_space space;
    struct task_id reader; /* any thread that lives: a leader that has exited has no memory */
    uint64_t start_ticks;  /* tells the process from a later one with its id */
    bool has_ended;
};

static struct live_space *live(struct address_space *space)
{
    return CONTAINER_OF(space, struct live_space, space);
}

static bool is_same_process(const struct live_space *space)
{
    struct task_stat stat;
    return procfs_stat((struct task_id){space->space.pid, space->space.pid}, &stat) &&
           stat.start_ticks == space->start_ticks;
}

static bool find_reader(struct live_space *space)
{
    struct id_list threads = {0};
    bool found = false;
    if (!space->has_ended && is_same_process(space))
        process_list_threads(space->space.pid, &threads);
    for (size_t i = 0; i < threads.ids.count && !found; i++) {
        struct task_stat stat;
        space->reader.tid = threads.ids.items[i];
        found = procfs_stat(space->reader, &stat) && !stat.is_exiting;
    }
    space->has_ended = threads.ids.count == 0;
    VECTOR_FREE(&threads.ids);
    return found;
}

static size_t read_memory(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
    ssize_t got =
        live(space)->has_ended ? 0 : process_memory_read(live(space)->reader.tid, address, buffer, size);
    if (got < 0 && errno == ESRCH && find_reader(live(space)))
        got = process_memory_read(live(space)->reader.tid, address, buffer, size);
    return (size_t)MAX(got, 0);
}

static int open_mapping(struct address_space *space, const struct mapping *mapping, const char **why_not)
{
    int fd = mapped_file_open(space, live(space)->reader, mapping);
    if (fd < 0 && mapping->inode && !strstr(mapping->path, "/memfd:"))
        *why_not = mapping->deleted ? "its file has been replaced or deleted; root can still open the old one"
                                    : "its file cannot be opened";
    return fd;
}

static bool is_unchanged(struct address_space *space, const struct mapping *mapping)
{
    return mapped_file_is_unchanged(space, live(space)->reader, mapping);
}

static const struct mapping *next_code(const struct maps *maps, size_t *index)
{
    while (maps->list.items && *index < maps->list.count)
        if (maps->list.items[(*index)++].executable)
            return &maps->list.items[*index - 1];
    return NULL;
}

static bool have_same_code(const struct maps *old, const struct maps *new)
{
    for (size_t i = 0, j = 0;;) {
        const struct mapping *a = next_code(old, &i), *b = next_code(new, &j);
        if (!a || !b)
            return a == b;
        if (a->start != b->start || a->end != b->end || a->offset != b->offset || a->inode != b->inode ||
            a->device != b->device)
            return false;
    }
}

static bool read_maps(struct live_space *space)
{
    AUTO_FREE char *text = procfs_read_all(space->reader, "maps");
    if (!text || !*text)
        return false;
    struct maps maps = {0};
    maps_parse(text, &maps);

    /* The text ends early, without a word, if the process exits or execs while it is read. */
    uint8_t byte;
    const struct mapping *first = maps.list.items;
    if (process_memory_read(space->reader.tid, first ? first->start : 0, &byte, 1) < 0 && errno != EFAULT) {
        maps_free(&maps);
        return false;
    }
    space->space.generation += !have_same_code(&space->space.maps, &maps);
    maps_free(&space->space.maps);
    space->space.maps = maps;
    return true;
}

static void refresh(struct address_space *space)
{
    if (!live(space)->has_ended && is_same_process(live(space)) && !read_maps(live(space)) &&
        find_reader(live(space)))
        read_maps(live(space));
}

static char *describe_descriptor(struct address_space *space, int fd)
{
    return descriptor_describe(live(space)->reader, fd);
}

static int open_foreign_root(struct task_id task)
{
    /* The link reads "/" for our own root, and for the root of a tree that we cannot reach. */
    AUTO_FREE char *path = text_format("/proc/%d/task/%d/root", task.pid, task.tid);
    char link[2];
    struct stat theirs, ours;
    bool is_ours = readlink(path, link, sizeof link) == 1 && procfs_shares_namespace(task, "mnt") &&
                   stat(path, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
                   theirs.st_ino == ours.st_ino;
    return is_ours ? -1 : open(path, O_PATH | O_CLOEXEC);
}

static struct target_root read_root(struct task_id task, const struct task_status *status)
{
    VECTOR(gid_t) groups = {0};
    AUTO_FREE char *text = procfs_read_all(task, "status");
    const char *at = text ? procfs_field(text, "Groups") : "";
    for (char *end;; at = end) {
        gid_t group = (gid_t)strtoul(at, &end, 10);
        if (end == at)
            break;
        VECTOR_PUSH(&groups, group);
    }
    return (struct target_root){open_foreign_root(task), status->filesystem_uid, status->filesystem_gid,
                                groups.items, groups.count};
}

struct error *live_space_open(struct profile *profile, pid_t pid, struct address_space **out)
{
    static const struct address_space_operations operations = {read_memory, open_mapping, refresh,
                                                               describe_descriptor, is_unchanged};
    struct task_id leader = {pid, pid};
    struct task_stat stat;
    struct task_status status;
    if (!procfs_stat(leader, &stat))
        return permission_error(leader);
    AUTO_FREE struct live_space *space =
        NEW(struct live_space, {.operations = &operations, .pid = pid}, leader, stat.start_ticks);
    if ((!read_maps(space) && !(find_reader(space) && read_maps(space))) ||
        !procfs_status(space->reader, &status)) {
        maps_free(&space->space.maps);
        return permission_error(space->reader);
    }
    space->space.inner_pid = status.inner_pid;
    if (!status.inner_pid)
        profile_note(profile,
                     "before Linux 4.1, the threads that own locks in another PID namespace cannot be "
                     "named. Run hstack inside the container.");
    space->space.root = profile_add_root(profile, read_root(space->reader, &status));
    *out = &TAKE(space)->space;
    return NULL;
}

void live_space_close(struct address_space *space)
{
    if (!space)
        return;
    maps_free(&space->maps);
    free(live(space));
}

const struct arch *live_space_arch(struct address_space *space)
{
    bool is_narrow =
        space->maps.list.count && space->maps.list.items[space->maps.list.count - 1].start <= UINT32_MAX;
    return arch_for_word_size(is_narrow ? 4 : 8);
}
