/* Finds the binaries that a core file or a perf.data names, and refuses those that have changed since. */
#pragma once

#include "hstack/model/profile.h"

struct saved_files {
    struct profile *profile;
    const struct target_root *root; /* rooted at --sysroot */
    const char *exe;                /* --exe, or NULL */
    bool exe_was_used;
    uint64_t begun_at, saved_at; /* of CLOCK_REALTIME; a binary written later may not be the one that ran */
};

/* An unsure file is used only where --exe or --sysroot pointed at it. */
enum file_verdict { FILE_IS_SAME, FILE_IS_UNSURE, FILE_IS_OTHER };

struct wanted_file {
    const struct mapping *mapping;
    bool is_program;
    /* Judges a candidate for a mapping that has no build id. */
    enum file_verdict (*judge)(const struct wanted_file *wanted, int fd);
    const void *context;
};

/* `fd` is the core file or the perf.data. */
struct error *saved_files_init(struct saved_files *files, struct profile *profile, int fd,
                               uid_t recorded_user, const char *exe, const char *sysroot);

/* As open_mapping. Tries --exe, the recorded path within --sysroot and outside it, and perf's build-id cache.
 */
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
