/* The .hstack format; docs/recording.md describes it. */
#pragma once

#include "hstack/model/selection.h"
#include "hstack/symbolize/store.h"

/* The first bytes of every recording. */
#define RECORDING_MAGIC "\x89HSTACK\n"

struct recording_writer;

/* Listens to the profile, and writes to `fd` as the run goes, so open it before anything fills the profile.
 * `fd` stays the caller's. A failure to write is told once: at the end of a tick, or on closing. */
struct error *recording_writer_open(struct profile *profile, int fd, struct recording_writer **out);

/* Writes the rest, and frees the writer. */
struct error *recording_writer_close(struct recording_writer *writer);

struct recording_options {
    const char *path; /* for messages */
    const char *exe, *sysroot;
    const struct debug_search *search;
    const struct selection *selection; /* its pids and tids narrow what is read; may be NULL */
    bool needs_binaries;               /* the view shows instructions */
};

/* Fills the store's profile. `fd` stays the caller's and may be a pipe; the magic bytes have been read. For a
 * damaged file it returns an error that says what could not be read, and leaves all that could. */
struct error *recording_load(struct image_store *store, int fd, const struct recording_options *options);
