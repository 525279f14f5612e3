/* The sources that fill a profile from a file: a recording, a core file or a perf.data. */
#pragma once

#include "hstack/model/selection.h"
#include "hstack/symbolize/detail.h"
#include "hstack/symbolize/store.h"

enum { SAVED_MAGIC_SIZE = 8 };

struct saved_options {
    const char *path; /* for messages */
    const char *exe, *sysroot;
    const struct debug_search *search; /* or NULL */
    const struct selection *selection; /* its pids and tids narrow what is read; or NULL */
    const char *event;                 /* which of the file's events; NULL for the first with samples */
    struct detail_options detail;
    bool needs_binaries; /* the view shows instructions */
    bool wants_waits;    /* the view shows only threads that are off the CPU */
    bool has_time_axis;  /* the view shows what each thread did when */
    const int *packed;   /* the descriptor of the file that this one was unpacked from; or NULL */
};

/* The file whose owner and dates count. */
static inline int saved_original(const struct saved_options *options, int fd)
{
    return options->packed ? *options->packed : fd;
}

/* The first SAVED_MAGIC_SIZE bytes of `fd` have been read. It stays the caller's, and may be a pipe unless it
 * is a core file. For a damaged file, the error says what could not be read, and the profile holds the rest.
 */
typedef struct error *saved_loader(struct profile *profile, struct image_store *store, int fd,
                                   const struct saved_options *options);

saved_loader recording_load, core_load, perf_data_load;
