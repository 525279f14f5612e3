/* What the unit tests and the fuzzer of recordings share. */
#pragma once

#include "hstack/base/cleanup.h"
#include "hstack/recording/chunk.h"
#include "hstack/recording/writer.h"
#include "hstack/source/saved.h"
#include "hstack/view/format.h"

#include <sys/mman.h>

struct loaded {
    struct profile *profile;
    struct image_store *store;
    struct error *error;
};

static inline void loaded_free(struct loaded *loaded)
{
    image_store_free(loaded->store);
    profile_free(loaded->profile);
    error_free(loaded->error);
}

static inline struct loaded loaded_empty(void)
{
    static const struct debug_search nowhere;
    struct profile *profile = profile_new();
    profile->keeps_samples = profile->keeps_timelines = true;
    return (struct loaded){profile, image_store_new(profile, &nowhere)};
}

static inline void load_into(struct loaded *loaded, int fd, const struct selection *selection)
{
    lseek(fd, sizeof RECORDING_MAGIC - 1, SEEK_SET);
    loaded->error = recording_load(loaded->profile, loaded->store, fd,
                                   &(struct saved_options){"run.hstack", .selection = selection});
}

static inline struct loaded load(int fd)
{
    struct loaded loaded = loaded_empty();
    load_into(&loaded, fd, NULL);
    return loaded;
}

static inline int new_file(const void *data, size_t size)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0 || (size && write(fd, data, size) != (ssize_t)size))
        abort();
    return fd;
}

/* A recording whose checksums are right, whatever its records hold. */
static inline int file_of_records(const void *records, size_t size)
{
    CLEANUP(chunk_stream_free) struct chunk_stream stream = {.fd = new_file(NULL, 0)};
    if (chunk_stream_write_header(&stream) ||
        chunk_stream_write(&stream, &(struct bytes){(uint8_t *)records, size}, 0))
        abort();
    return stream.fd;
}

/* The output of every view, in a new string of `size` bytes. */
static inline char *show_every_way(const struct profile *profile, size_t *size)
{
    static const struct {
        const struct format *format;
        struct view_options options;
    } views[] = {
        {&stacks_format},
        {&stacks_format, {.group = true}},
        {&report_format},
        {&report_format, {.threads = true}},
        {&report_format, {.tree = true}},
        {&report_format, {.callers = true, .states = OFF_CPU}},
        {&report_format, {.sort = {SORT_THREAD, SORT_DSO, SORT_LINE}, .sort_count = 3}},
        {&report_format, {.annotate = "parse"}},
        {&folded_format, {.lines = true}},
        {&json_format},
        {&svg_format},
        {&html_format},
        {&pprof_format},
        {&speedscope_format},
        {&perf_script_format},
    };
    char *text;
    FILE *out = open_memstream(&text, size);
    for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
        struct view_options options = views[i].options;
        options.source.disabled = true;
        const struct format *format = views[i].format;
        format = options.group ? format->grouped : format;
        struct error *error = format->write(out, profile, &options);
        fputs(error ? error->message : "", out);
        error_free(error);
    }
    fclose(out);
    return text;
}
