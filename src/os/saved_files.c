/* Looks for a saved binary in each place in turn, and checks that it is the one that ran. */
#include "hstack/os/saved_files.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/clock.h"
#include "hstack/base/file.h"
#include "hstack/base/text.h"
#include "hstack/elf/build_id.h"
#include "hstack/os/saved_root.h"
#include "hstack/os/target_root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* perf keeps 20 bytes: a longer id is cut, and old versions pad a shorter one with zeros. */
static bool has_build_id(int fd, const struct build_id *recorded)
{
    struct build_id found = build_id_of_file(fd);
    return found.size && (found.size == recorded->size || recorded->size == 20) &&
           memcmp(found.bytes, recorded->bytes, recorded->size) == 0;
}

int build_id_cache_open(const struct build_id *id, const char *name)
{
    const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (id->size < 2 || (!cache && !home))
        return -1;
    struct build_id_text hex = build_id_format(id);
    AUTO_FREE char *path = text_format("%s%s/.build-id/%.2s/%s/%s", cache ? cache : home,
                                       cache ? "" : "/.debug", hex.text, hex.text + 2, name);
    return file_open_regular(AT_FDCWD, path);
}

/* 0 before Linux 4.11, and where a seccomp filter forbids statx. */
static uint64_t birth_of(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
        return 0;
    return (uint64_t)status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec;
}

struct file_history file_history_of(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return (struct file_history){0};
    return (struct file_history){.inode = status.st_ino,
                                 .born = birth_of(fd),
                                 .written = clock_nanoseconds(status.st_mtim),
                                 .changed = clock_nanoseconds(status.st_ctim)};
}

struct error *saved_files_init(struct saved_files *files, struct profile *profile, int fd,
                               uid_t recorded_user, const char *exe, const char *sysroot)
{
    *files = (struct saved_files){.profile = profile, .exe = exe};
    /* A pipe has no date: its writer may be recording at this moment. */
    struct file_history history = file_history_of(fd);
    files->saved_at = history.written ? history.written : NEVER;
    files->begun_at = history.born ? history.born : files->saved_at;
    AUTO_CLOSE int exe_fd = exe ? file_open_regular(AT_FDCWD, exe) : -1;
    if (exe && exe_fd < 0)
        return error_from_errno("--exe %s", exe);
    return saved_root_add(profile, fd, recorded_user, sysroot, &files->root);
}

/* `is_named`: --exe or --sysroot led to this file. */
static enum file_problem check_file(struct saved_files *files, const struct wanted_file *wanted, int fd,
                                    bool is_named)
{
    const struct mapping *mapping = wanted->mapping;
    if (fd < 0)
        return errno == EACCES ? FILE_UNREADABLE : FILE_MISSING;
    if (mapping->build_id.size)
        return has_build_id(fd, &mapping->build_id) ? FILE_USABLE : FILE_CHANGED;
    enum file_verdict verdict = wanted->judge(wanted, fd);
    if (verdict != FILE_IS_UNSURE)
        return verdict == FILE_IS_SAME ? FILE_USABLE : FILE_CHANGED;
    if (!is_named)
        return FILE_UNVERIFIED;
    profile_note(files->profile, "no build id was saved for %s, so the file given for it is taken on trust",
                 mapping->path);
    return FILE_USABLE;
}

static int open_exe(struct saved_files *files, const struct wanted_file *wanted)
{
    const struct mapping *mapping = wanted->mapping;
    if (!files->exe || !(mapping->build_id.size || wanted->is_program ||
                         strcmp(basename(files->exe), basename(mapping->path)) == 0))
        return -1;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, files->exe);
    if (check_file(files, wanted, fd, true) != FILE_USABLE)
        return -1;
    files->exe_was_used = true;
    return take_fd(&fd);
}

static int open_recorded_path(const struct saved_files *files, const struct wanted_file *wanted)
{
    const char *path = wanted->mapping->path;
    if (!wanted->only_root)
        return target_root_open(files->root, path);
    errno = ENOENT;
    return path[0] == '/' ? target_root_open_as_owner(wanted->only_root, path) : -1;
}

static int open_elsewhere(struct saved_files *files, const struct wanted_file *wanted)
{
    const struct mapping *mapping = wanted->mapping;
    /* A sysroot need hold only the files that differ from this machine's. */
    AUTO_CLOSE int own = files->root->fd >= 0 ? target_root_open(NULL, mapping->path) : -1;
    if (own >= 0 && check_file(files, wanted, own, false) == FILE_USABLE)
        return take_fd(&own);
    AUTO_CLOSE int cached = build_id_cache_open(&mapping->build_id, "elf");
    return cached >= 0 && has_build_id(cached, &mapping->build_id) ? take_fd(&cached) : -1;
}

int saved_files_find(struct saved_files *files, const struct wanted_file *wanted, enum file_problem *problem)
{
    int exe = open_exe(files, wanted);
    if (exe >= 0)
        return exe;
    AUTO_CLOSE int fd = open_recorded_path(files, wanted);
    *problem = check_file(files, wanted, fd, files->root->fd >= 0);
    if (*problem == FILE_USABLE)
        return take_fd(&fd);
    return wanted->only_root ? -1 : open_elsewhere(files, wanted);
}

int saved_files_open(struct saved_files *files, const struct wanted_file *wanted, const char **why_not)
{
    static const char *const reasons[] = {
        [FILE_MISSING] = "the file is not there; --exe or --sysroot says where it is now",
        [FILE_UNREADABLE] = "the file may not be read; --exe or --sysroot names a copy",
        [FILE_CHANGED] = "the file has changed since; --exe or --sysroot says where the old one is",
        [FILE_UNVERIFIED] =
            "no build id was saved, and the file may have changed since; --exe or --sysroot vouches for it",
    };
    enum file_problem problem = FILE_USABLE;
    int fd = saved_files_find(files, wanted, &problem);
    if (fd < 0)
        *why_not = reasons[problem];
    return fd;
}

struct error *saved_files_check_exe(const struct saved_files *files)
{
    if (!files->exe || files->exe_was_used)
        return NULL;
    return error_new(EINVAL, "--exe %s is not the program that ran, and was not used", files->exe);
}
