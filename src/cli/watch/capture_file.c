/* Names the files of captures, and puts each in place once it is complete. */
#include "capture_file.h"

#include "../message.h"
#include "../show.h"
#include "hstack/base/cleanup.h"
#include "hstack/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define MOST_BYTES (UINT64_C(1) << 30)

/* FOLDER/STEM.N.EXTENSION, for each N. */
struct capture_series {
    char *folder; /* empty, or it ends with a slash */
    char *stem;
    const char *extension;
    uint64_t last_number, bytes; /* of the files that exist */
};

static void series_free(struct capture_series *series)
{
    free(series->folder);
    free(series->stem);
}

static const char *extension_of(const char *name, const struct format *format)
{
    const char *dot = strrchr(name, '.'), *extension = dot && dot != name ? dot : name + strlen(name);
    for (size_t i = 0; i < ARRAY_SIZE(format->extensions); i++) {
        const char *known = format->extensions[i];
        if (known && strlen(known) > strlen(extension) && text_ends_with(name, known))
            extension = name + strlen(name) - strlen(known);
    }
    return extension;
}

static void count_file(struct capture_series *series, DIR *folder, const char *name)
{
    const char *digits = text_starts_with(name, series->stem) ? name + strlen(series->stem) : "";
    size_t length = *digits == '.' ? strspn(++digits, "0123456789") : 0;
    struct stat status;
    if (!length || length > 9 || strcmp(digits + length, series->extension) != 0 ||
        fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW))
        return;
    series->last_number = MAX(series->last_number, strtoull(digits, NULL, 10));
    series->bytes += MAX((uint64_t)status.st_size, (uint64_t)status.st_blocks * S_BLKSIZE);
}

static struct capture_series series_read(const struct options *options)
{
    const char *name = basename(options->output), *extension = extension_of(name, options->format);
    struct capture_series series = {xstrndup(options->output, (size_t)(name - options->output)),
                                    xstrndup(name, (size_t)(extension - name)), extension};
    DIR *folder = opendir(*series.folder ? series.folder : ".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count_file(&series, folder, entry->d_name);
    if (folder)
        closedir(folder);
    return series;
}

static bool is_stream(const char *name)
{
    struct stat status;
    return !name || text_starts_with(name, "/dev/std") || text_starts_with(name, "/dev/fd/") ||
           (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

struct error *capture_file_check(const struct options *options)
{
    if (is_stream(options->output))
        return NULL;
    CLEANUP(series_free) struct capture_series series = series_read(options);
    struct stat status;
    if (stat(options->output, &status) == 0 && S_ISDIR(status.st_mode))
        return error_new(EISDIR, "-o %s is a folder. Give a file's name, such as stall.hstack.",
                         options->output);
    if (access(*series.folder ? series.folder : ".", W_OK | X_OK))
        return error_from_errno("cannot write %s", options->output);
    if (series.bytes >= MOST_BYTES)
        return error_new(EDQUOT,
                         "the captures %s%s.N%s take 1 GiB, which is their limit. Move or delete some.",
                         series.folder, series.stem, series.extension);
    return NULL;
}

/* NFS lacks the flag, and FAT lacks links. */
static int rename_if_free(const char *from, const char *to)
{
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    return result && errno != EEXIST ? link(from, to) : result;
}

/* The name that it got, in a new string; or NULL, with errno set. */
static char *move_to_free_name(const struct options *options, const char *temporary)
{
    AUTO_CLOSE int fd = open(temporary, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fsync(fd))
        return NULL;
    if (options->watch.captures == 1 && rename_if_free(temporary, options->output) == 0)
        return xstrdup(options->output);
    CLEANUP(series_free) struct capture_series series = series_read(options);
    for (uint64_t number = series.last_number + 1;; number++) {
        AUTO_FREE char *name =
            text_format("%s%s.%" PRIu64 "%s", series.folder, series.stem, number, series.extension);
        if (rename_if_free(temporary, name) == 0)
            return TAKE(name);
        if (errno != EEXIST)
            return NULL;
    }
}

bool capture_file_write(const struct options *options, const struct profile *whole, struct time_range range)
{
    struct options showing = *options;
    showing.sampling = false;
    showing.quiet = true;
    if (is_stream(options->output))
        return show_part(&showing, whole, range) == EXIT_SUCCESS;

    const char *base = basename(options->output);
    AUTO_FREE char *temporary =
        text_format("%.*s.capture-%d-%s", (int)(base - options->output), options->output, getpid(), base);
    showing.output = temporary;
    bool is_written = show_part(&showing, whole, range) == EXIT_SUCCESS;
    AUTO_FREE char *name = is_written ? move_to_free_name(options, temporary) : NULL;
    if (is_written && !name)
        message_error(error_from_errno("cannot write %s", options->output));
    unlink(temporary);
    if (!name)
        message("the capture for %s is lost; earlier ones are intact", whole->run.trigger);
    else if (!options->quiet)
        message("wrote %s, for %s", name, whole->run.trigger);
    return name;
}
