/* Recognises a saved file by its first bytes, and hands it to its source. */
#include "file_target.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/file.h"
#include "hstack/elf/core_file.h"
#include "hstack/os/packed_file.h"
#include "hstack/perf/perf_file.h"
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
    if (starts_with(magic, "BZh"))
        return error_new(EINVAL, "%s is compressed with bzip2. Unpack it first: bunzip2 -k %s", path, path);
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
                                  .needs_binaries = options->view.annotate,
                                  .wants_waits = options->view.states == OFF_CPU,
                                  .has_time_axis = options->view.states != ON_CPU &&
                                                   format_has(options->format, FORMAT_HAS_TIME_AXIS)};
}

static const struct saved_source *source_for(const struct magic *magic)
{
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
        if (starts_with(magic, sources[i].magic))
            return &sources[i];
    return NULL;
}

static struct magic magic_of(struct cursor start)
{
    struct magic magic = {.size = MIN(start.left, SAVED_MAGIC_SIZE)};
    memcpy(magic.bytes, start.at, magic.size);
    return magic;
}

static bool is_known_start(struct cursor start)
{
    struct magic magic = magic_of(start);
    cursor_bytes(&start, offsetof(Elf64_Ehdr, e_type));
    return starts_with(&magic, ELFMAG) ? cursor_number(&start, 2) == ET_CORE : source_for(&magic) != NULL;
}

bool file_target_is_known(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    uint8_t start[sizeof(Elf32_Ehdr)];
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    if (size <= 0 || !compression_of(start, (size_t)size))
        return size > 0 && is_known_start((struct cursor){start, (size_t)size});
    CLEANUP(packed_file_close) struct packed_file *packed = NULL;
    error_free(packed_file_open(fd, start, (size_t)size, &packed));
    return is_known_start(packed_file_start(packed));
}

static struct error *load(struct profile *profile, struct image_store *store, int fd,
                          const struct magic *magic, const struct saved_options *saved)
{
    const struct saved_source *source = source_for(magic);
    if (!source)
        return explain_other_kind(magic, saved->path);
    /* Only the target has a selection, and -e is for the target. */
    if (saved->selection && saved->event && !source->has_events)
        return error_new(EINVAL, "-e picks among the events of a perf.data, and %s is not one. Leave -e out.",
                         saved->path);
    return source->load(profile, store, fd, saved);
}

static struct error *load_packed(struct profile *profile, struct image_store *store, int fd,
                                 const struct magic *outer, struct saved_options saved)
{
    CLEANUP(packed_file_close) struct packed_file *packed = NULL;
    struct error *error = packed_file_open(fd, outer->bytes, outer->size, &packed);
    if (error)
        return error_wrap(error, "%s", saved.path);
    struct cursor start = packed_file_start(packed);
    struct magic magic = magic_of(start);
    AUTO_CLOSE int copy = -1;
    if (!is_known_start(start))
        return start.left
                   ? error_new(EINVAL, "%s holds no hstack recording, core file or perf.data", saved.path)
                   : error_new(ENODATA, "%s unpacks to nothing: it is empty or cut short", saved.path);
    uint64_t size =
        core_file_declared_size(start.at, start.left) ?: perf_file_declared_size(start.at, start.left);
    error = packed_file_copy(packed, size, &copy);
    packed_file_close(&packed);
    if (copy < 0)
        return error_wrap(error, "%s", saved.path);

    saved.packed = &fd;
    lseek(copy, (off_t)magic.size, SEEK_SET);
    struct error *own_error = load(profile, store, copy, &magic, &saved);
    if (!error || (own_error && own_error->code != ENODATA && own_error->code != EBADMSG)) {
        error_free(error);
        return own_error;
    }
    /* The content seems cut short because the packed file is. */
    error_free(own_error);
    return error_wrap(error, "%s", saved.path);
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

    struct saved_options saved = options_for(path, options);
    return compression_of(magic.bytes, magic.size) ? load_packed(profile, store, fd, &magic, saved)
                                                   : load(profile, store, fd, &magic, &saved);
}
