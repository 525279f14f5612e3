/* Reads another process's memory without stopping it. Nothing here allocates. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Gives how many bytes from the start could be read, or -1 and errno as process_vm_readv sets it. */
ssize_t process_memory_read(pid_t tid, uint64_t address, void *buffer, size_t size);

/* The same for `count` pairs of equal lengths, in order, up to the first byte that cannot be read. */
ssize_t process_memory_readv(pid_t tid, const struct iovec *local, const struct iovec *remote, size_t count);
