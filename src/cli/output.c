/* Writes the output to a temporary file, and renames that once it is complete. */
#include "output.h"

#include "hstack/base/cleanup.h"
#include "hstack/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>

enum { BUFFER_SIZE = 64 << 10 };

static struct error *failure(const struct output *output)
{
    return error_from_errno("cannot write %s", output->name ? output->name : "the output");
}

static void discard(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(TAKE(output->temporary));
}

static mode_t mode_for(const char *path)
{
    struct stat earlier;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &earlier) == 0 ? earlier.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
}

struct error *output_begin(struct output *output)
{
    if (output->stream)
        return NULL;
    AUTO_FREE char *temporary =
        text_format("%.*s.hstack-XXXXXX", (int)(basename(output->path) - output->path), output->path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return failure(output);
    fchmod(fd, mode_for(output->path));
    output->temporary = TAKE(temporary);
    output->stream = fdopen(fd, "w");
    return NULL;
}

static struct error *check_file(struct output *output, bool exists)
{
    output->path = exists ? realpath(output->name, NULL) : xstrdup(output->name);
    if (!output->path || (exists && access(output->path, W_OK)))
        return failure(output);
    struct error *error = output_begin(output);
    if (!error)
        fclose(TAKE(output->stream));
    discard(output);
    return error;
}

struct error *output_open(struct output *output, const char *name, FILE *standard)
{
    static char buffer[BUFFER_SIZE];
    *output = (struct output){name, name ? NULL : standard};
    if (!name) {
        if (standard == stdout)
            setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        __fsetlocking(standard, FSETLOCKING_BYCALLER);
        return NULL;
    }
    struct stat status;
    bool exists = stat(name, &status) == 0;
    if (!exists && (errno != ENOENT || !*basename(name)))
        return failure(output);
    /* /dev/stdout may lead to a file that the shell has open. */
    if (!exists || (S_ISREG(status.st_mode) && strncmp(name, "/dev/std", strlen("/dev/std")) != 0 &&
                    strncmp(name, "/dev/fd/", strlen("/dev/fd/")) != 0))
        return check_file(output, exists);
    output->stream = fopen(name, "ae");
    return output->stream ? NULL : failure(output);
}

static struct error *move_into_place(struct output *output)
{
    if (output->temporary && rename(output->temporary, output->path))
        return failure(output);
    free(TAKE(output->temporary));
    return NULL;
}

struct error *output_publish(struct output *output)
{
    if (!output->temporary)
        return NULL;
    AUTO_FREE char *old = text_format("%s.old", output->path);
    if (rename(output->path, old) && errno != ENOENT)
        return error_from_errno("cannot keep the earlier %s as %s", output->name, old);
    return move_into_place(output);
}

struct error *output_close(struct output *output, bool is_complete)
{
    struct error *error = NULL;
    FILE *stream = TAKE(output->stream);
    if (stream) {
        bool failed = fflush(stream) || ferror(stream);
        failed |= output->name && fclose(stream);
        error = !is_complete ? NULL : failed ? failure(output) : move_into_place(output);
    }
    discard(output);
    free(TAKE(output->path));
    return error;
}
