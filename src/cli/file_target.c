/* Recognises a saved file by its first bytes, and hands it to its source. */
#include "file_target.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/recording/chunk.h"
#include "hstack/source/saved.h"
#include "process_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const struct saved_source {
    const char *magic;
    saved_loader *load;
    bool has_events; /* for -e to choose from */
} sources[] = {
    {RECORDING_MAGIC, recording_load},
    {ELFMAG, core_load},
    {"PERFILE2", perf_data_load, .has_events = true},
};

struct magic {
    char bytes[SAVED_MAGIC_SIZE];
    size_t size;
};

static bool starts_with(const struct magic *magic, const char *start)
{
    return magic->size >= strlen(start) && memcmp(magic->bytes, start, strlen(start)) == 0;
}

static struct error *explain_other_kind(const struct magic *magic, const char *path)
{
    static const struct {
        const char *start, *command;
    } packers[] = {{"\x1f\x8b", "gunzip -k"},
                   {"\x28\xb5\x2f\xfd", "unzstd"},
                   {"\xfd"
                    "7zXZ",
                    "unxz -k"},
                   {"\x04\x22\x4d\x18", "unlz4"},
                   {"BZh", "bunzip2 -k"}};
    for (size_t i = 0; i < ARRAY_SIZE(packers); i++)
        if (starts_with(magic, packers[i].start))
            return error_new(EINVAL, "%s is compressed. Unpack it first: %s %s", path, packers[i].command,
                             path);
    if (magic->size == 0)
        return error_new(EINVAL, "%s is empty", path);
    if (magic->size < SAVED_MAGIC_SIZE &&
        (memcmp(magic->bytes, RECORDING_MAGIC, magic->size) == 0 || starts_with(magic, "PERF")))
        return error_new(EINVAL, "%s is cut short: it ends within its first bytes", path);
    if (starts_with(magic, "\x89HSTACK"))
        return error_new(EINVAL,
                         "%s is a recording whose line ends were converted. Copy it again, as binary.", path);
    if (starts_with(magic, "2ELIFREP"))
        return error_new(EINVAL, "%s is a perf.data from a big-endian machine. Open it there.", path);
    if (starts_with(magic, "Thread ") || starts_with(magic, "#0 "))
        return error_new(EINVAL,
                         "%s is stacks text, which hstack-fold turns into folded stacks. To save a run for "
                         "hstack, use -o FILE.hstack.",
                         path);
    return error_new(EINVAL, "%s is not an hstack recording, a core file or a perf.data", path);
}

static struct error *read_magic(int fd, const char *path, struct magic *magic)
{
    for (ssize_t got = 1; got > 0 && magic->size < SAVED_MAGIC_SIZE; magic->size += (size_t)got)
        if ((got = read(fd, magic->bytes + magic->size, SAVED_MAGIC_SIZE - magic->size)) < 0)
            return error_from_errno("cannot read %s", path);
    return NULL;
}

static struct saved_options options_for(const char *path, const struct options *options)
{
    /* --exe and the selection apply to the target, and not to the file of --diff. */
    bool is_target = path == options->file;
    return (struct saved_options){.path = path,
                                  .exe = is_target ? options->exe : NULL,
                                  .sysroot = options->sysroot,
                                  .search = &options->debug,
                                  .selection = is_target ? &options->selection : NULL,
                                  .event = options->events,
                                  .detail = options->sampler.detail,
                                  .needs_binaries = options->view.annotate};
}

static const struct saved_source *source_for(const struct magic *magic)
{
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
        if (starts_with(magic, sources[i].magic))
            return &sources[i];
    return NULL;
}

static bool is_core(int fd)
{
    Elf64_Half type;
    return pread(fd, &type, sizeof type, offsetof(Elf64_Ehdr, e_type)) == sizeof type && type == ET_CORE;
}

bool file_target_is_known(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    struct magic magic = {0};
    if (fd >= 0)
        error_free(read_magic(fd, path, &magic));
    return starts_with(&magic, ELFMAG) ? is_core(fd) : source_for(&magic) != NULL;
}

struct error *file_target_load(struct profile *profile, struct image_store *store, const char *path,
                               const struct options *options)
{
    AUTO_CLOSE int fd =
        strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_from_errno("cannot open %s", path);
    if (fstatat(fd, "data", &(struct stat){0}, 0) == 0)
        return error_new(EISDIR,
                         "%s is a folder from perf record --threads. Use: perf inject -i %s -o - | hstack -",
                         path, path);
    /* Ctrl-C ends the program that writes to the pipe, and what it wrote is still to be shown. */
    if (lseek(fd, 0, SEEK_CUR) < 0 && !isatty(fd))
        process_state_catch_interrupts(false);
    struct magic magic = {0};
    struct error *error = read_magic(fd, path, &magic);
    if (error)
        return error;

    const struct saved_source *source = source_for(&magic);
    if (!source)
        return explain_other_kind(&magic, path);
    if (path == options->file && options->events && !source->has_events)
        return error_new(EINVAL, "-e picks among the events of a perf.data, and %s is not one. Leave -e out.",
                         path);
    struct saved_options saved = options_for(path, options);
    return source->load(profile, store, fd, &saved);
}
