/* Which processes have a file open, from /proc/PID/fd. No file of theirs is opened, and none is woken. */
#pragma once

#include "hstack/base/vector.h"
#include "hstack/os/process_list.h"
#include "hstack/os/procfs.h"

struct file_facts {
    uint64_t device, inode; /* the device is 0 for a pipe or a socket, which has no path */
    uint64_t size;
    dev_t special; /* the device that it stands for, if it is one */
    mode_t type;   /* S_IFIFO and so on */
    uid_t owner;
    bool is_deleted;
    uint64_t earliest_time; /* of access or change, by CLOCK_REALTIME; a pipe was made no later */
};

/* False if the descriptor is not open. It asks no file server. */
bool descriptor_facts(struct task_id task, int fd, struct file_facts *facts);

/* The same for the `path` of a link in the task's `fd` folder, except that every file has its device. Without
 * statx, a file on a server gives false and EREMOTE. */
bool descriptor_facts_at(struct task_id task, int folder, const char *path, struct file_facts *facts);

/* Its file in /proc/PID/fdinfo, in a new string; or NULL. */
char *descriptor_info(struct task_id task, int fd);

/* One descriptor of one process. */
struct file_user {
    uint64_t device, inode;
    struct task_id task;
    int fd;
    char *info; /* see file_user_info */
};

struct file_users {
    struct file_user *items;
    size_t count, capacity;
};

/* All zeros is a new one. Each list is filled when it is first needed, and is not brought up to date. */
struct open_files {
    struct file_index {
        struct file_users users;
        bool is_filled;
    } with_path, without_path;
    struct id_list unreadable;
};

/* The result is borrowed. */
struct file_users open_files_find(struct open_files *files, const struct file_facts *file);
void open_files_free(struct open_files *files);

/* Its descriptor_info, which is read once; "" if it has been closed. */
const char *file_user_info(struct file_user *user);

/* `access` is O_RDONLY or O_WRONLY. */
bool file_user_may(struct file_user *user, int access);
