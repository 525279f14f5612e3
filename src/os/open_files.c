/* Lists the descriptors of all processes, sorted by their files. */
#include "hstack/os/open_files.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/search.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

char *descriptor_info(struct task_id task, int fd)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    return procfs_read_all(task, name);
}

/* Gives the number of descriptors, or -1 if they may not be read. */
static long add_descriptors(struct file_users *users, struct task_id task, bool with_path)
{
    int fd = procfs_open(task, "fd");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        bool has_ended = errno == ENOENT || errno == ESRCH;
        guard_close(&fd);
        return has_ended ? 0 : -1;
    }
    long count = 0;
    for (struct dirent *entry; count >= 0 && (entry = readdir(folder));) {
        char link[48] = "";
        struct file_facts file = {0};
        if (entry->d_name[0] == '.')
            continue;
        count = readlinkat(fd, entry->d_name, link, sizeof link - 1) < 0 && errno == EACCES ? -1 : count + 1;
        if (with_path ? link[0] == '/' && descriptor_facts_at(task, fd, entry->d_name, &file)
                      : sscanf(link, "pipe:[%" SCNu64, &file.inode) == 1 ||
                            sscanf(link, "socket:[%" SCNu64, &file.inode) == 1)
            VECTOR_PUSH(users, (struct file_user){file.device, file.inode, task,
                                                  (int)strtol(entry->d_name, NULL, 10)});
    }
    closedir(folder);
    return count;
}

/* False if its descriptors may not be read. */
static bool add_process(struct file_users *users, pid_t pid, bool with_path)
{
    struct task_id leader = {pid, pid};
    struct task_stat stat;
    long count = add_descriptors(users, leader, with_path);
    if (count > 0 || !procfs_stat(leader, &stat) || stat.is_kernel_thread)
        return true;
    if (stat.state != 'Z')
        return count == 0;

    /* A main thread that has ended shows no descriptors, though other threads go on. */
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    count = 0;
    VECTOR_FOR_EACH (tid, &threads.ids)
        if (*tid != pid && !count)
            count = add_descriptors(users, (struct task_id){pid, *tid}, with_path);
    VECTOR_FREE(&threads.ids);
    return count >= 0;
}

static int compare_files(const struct file_user *a, const struct file_user *b)
{
    return COMPARE(a->device, b->device) ?: COMPARE(a->inode, b->inode);
}

static int compare_users(const void *a, const void *b)
{
    return compare_files(a, b);
}

static void fill(struct open_files *files, struct file_index *index)
{
    struct id_list processes = {0};
    id_list_read_folder("/proc", &processes);
    files->unreadable.ids.count = 0;
    VECTOR_FOR_EACH (pid, &processes.ids)
        if (!add_process(&index->users, *pid, index == &files->with_path))
            VECTOR_PUSH(&files->unreadable.ids, *pid);
    VECTOR_FREE(&processes.ids);
    VECTOR_SORT(&index->users, compare_users);
    index->is_filled = true;
}

struct file_users open_files_find(struct open_files *files, const struct file_facts *file)
{
    struct file_index *index = file->device ? &files->with_path : &files->without_path;
    if (!index->is_filled)
        fill(files, index);
    struct file_user *users = index->users.items, wanted = {file->device, file->inode};
    size_t first = SEARCH_FIRST(index->users.count, i, compare_files(&users[i], &wanted) >= 0);
    size_t end = SEARCH_FIRST(index->users.count, i, compare_files(&users[i], &wanted) > 0);
    return (struct file_users){first < end ? users + first : NULL, end - first};
}

static void free_index(struct file_index *index)
{
    VECTOR_FOR_EACH (user, &index->users)
        free(user->info);
    VECTOR_FREE(&index->users);
    index->is_filled = false;
}

void open_files_free(struct open_files *files)
{
    free_index(&files->with_path);
    free_index(&files->without_path);
    VECTOR_FREE(&files->unreadable.ids);
}

const char *file_user_info(struct file_user *user)
{
    if (!user->info)
        user->info = descriptor_info(user->task, user->fd) ?: xstrdup("");
    return user->info;
}

bool file_user_may(struct file_user *user, int access)
{
    const char *field = procfs_field(file_user_info(user), "flags");
    long flags = strtol(field, NULL, 8);
    return *field && !(flags & O_PATH) && ((flags & O_ACCMODE) == access || (flags & O_ACCMODE) == O_RDWR);
}
