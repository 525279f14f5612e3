/* Writes a profile to a .hstack file as it fills. docs/recording.md describes the format. */
#pragma once

#include "hstack/model/profile.h"

struct recording_writer;

/* Listens to the profile, so open it before anything fills the profile. `fd` stays the caller's. A failure to
 * write is returned once: at the end of a tick, or on closing. */
struct error *recording_writer_open(struct profile *profile, int fd, struct recording_writer **out);

/* Writes the rest, and frees the writer. */
struct error *recording_writer_close(struct recording_writer *writer);
