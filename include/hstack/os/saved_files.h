/* Finds the binaries that a recording, a core file or a perf.data names, and rejects those that have changed.
 */
#pragma once

#include "hstack/model/profile.h"

struct saved_files {
    struct profile *profile;
    const struct target_root *root; /* rooted at --sysroot */
    const char *exe;                /* --exe, or NULL */
    bool exe_was_used;
    uint64_t begun_at, saved_at; /* of CLOCK_REALTIME; a binary written later may not be the one that ran */
};

/* An unsure file is used only if --exe or --sysroot names it. */
enum file_verdict { FILE_IS_SAME, FILE_IS_UNSURE, FILE_IS_OTHER };

struct wanted_file {
    const struct mapping *mapping;
    bool is_program;
    /* Checks a file against a mapping that has no build id. */
    enum file_verdict (*judge)(const struct wanted_file *wanted, int fd);
    const void *context;
    /* If set, the path is opened only in this root, and with the rights of its user. */
    const struct target_root *only_root;
};

/* `fd` is the file that names the binaries. */
struct error *saved_files_init(struct saved_files *files, struct profile *profile, int fd,
                               uid_t recorded_user, const char *exe, const char *sysroot);

/* What is wrong with the file at the recorded path. */
enum file_problem { FILE_USABLE, FILE_MISSING, FILE_UNREADABLE, FILE_CHANGED, FILE_UNVERIFIED };

/* Tries --exe, the recorded path inside --sysroot and then outside it, and perf's build-id cache. Returns a
 * descriptor, or -1 and the problem. */
int saved_files_find(struct saved_files *files, const struct wanted_file *wanted, enum file_problem *problem);

/* The same, with the problem as a message. */
int saved_files_open(struct saved_files *files, const struct wanted_file *wanted, const char **why_not);

/* Times of CLOCK_REALTIME; 0 where the file system keeps none. */
struct file_history {
    uint64_t inode;
    uint64_t born, written, changed;
};

/* All zeros for anything but a regular file. */
struct file_history file_history_of(int fd);

/* The error, if --exe was given and was none of the files that were needed. */
struct error *saved_files_check_exe(const struct saved_files *files);

/* Opens `name` ("elf", "vdso" or "kallsyms") in perf's cache entry for this build id, or gives -1. */
int build_id_cache_open(const struct build_id *id, const char *name);
