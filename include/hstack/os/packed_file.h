/* A compressed file, and its unpacked copy. */
#pragma once

#include "hstack/base/decoder.h"

/* systemd keeps no larger cores by default. */
#define LARGEST_UNPACKED (UINT64_C(32) << 30)

struct packed_file;

/* `head` holds the bytes that were already read from `fd`, which stays the caller's and may be a pipe.
 * Unpacks only the start of the file. */
struct error *packed_file_open(int fd, const void *head, size_t size, struct packed_file **out);
void packed_file_close(struct packed_file **file);

/* The first unpacked bytes: 1 MiB, unless there are fewer. Valid until the file is copied. */
struct cursor packed_file_start(const struct packed_file *file);

/* Unpacks it into a sparse file without a name, and gives its descriptor. `declared_size` is where the
 * headers of the content say that its data ends, or 0: a file that is too large is then refused at once, and
 * unpacking stops well beyond that end. If the packed file is cut short or goes on, there is an error and a
 * descriptor; after any other error the descriptor is -1. */
struct error *packed_file_copy(struct packed_file *file, uint64_t declared_size, int *copy);

/* TMPDIR, or /tmp. */
const char *temporary_folder(void);
