/* Opening and reading files that may not be what they seem. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Opens a regular file for reading. A FIFO or a device is never opened: that gives -1 and EINVAL. */
int file_open_regular(int folder, const char *path);

/* The same for an O_PATH descriptor, which it closes. A negative one is passed through. */
int file_reopen_regular(int path_fd);

/* One read from the start of a small file, ended with a NUL. Returns its length, or -1 and errno. */
ssize_t file_read_small(int folder, const char *path, char *buffer, size_t size);
ssize_t file_reread_small(int fd, char *buffer, size_t size);

/* The whole file, ended with a NUL; or NULL and errno, which is EFBIG beyond `limit` bytes. */
char *file_read_all(int folder, const char *path, size_t limit, size_t *length);
char *file_read_rest(int fd, size_t limit, size_t *length);

/* A new file in `folder` that has no name; or -1 and errno. */
int file_open_temporary(const char *folder);

/* The same in memory, where the kernel allows that. */
int file_open_in_memory(const char *label);

/* The budget of descriptors. The kernel gives out the lowest free number, so a new descriptor tells how many
 * are open. */

/* Whether a descriptor that hstack can do without may stay open: it is in the lower half of the limit. */
bool file_is_spare(int fd);

/* For a counter's descriptor. The last quarter is reserved for the sampler's events and for files that are
 * opened briefly: if it is one of those, closes it and gives -1 and EMFILE. A negative one is passed through.
 */
int file_keep_if_room(int fd);
