/* Targets that other programs saved: core files and perf.data. */
#pragma once

#include "hstack/model/selection.h"
#include "hstack/symbolize/detail.h"
#include "hstack/symbolize/store.h"

struct saved_options {
    const char *path; /* for messages */
    const char *exe, *sysroot;
    const char *event;                 /* which of a perf.data's events; NULL for its first */
    const struct selection *selection; /* its pids and tids narrow what is read */
    struct detail_options detail;
};

/* Each fills the store's profile from `fd`, which stays the caller's. For a damaged file they return an
 * error that says what could not be read, and leave all that could in the profile. */
struct error *core_load(struct image_store *store, int fd, const struct saved_options *options);
/* `fd` may be a pipe; its first 8 bytes, the magic number, have been read. */
struct error *perf_data_load(struct image_store *store, int fd, const struct saved_options *options);
