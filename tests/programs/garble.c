/* An LD_PRELOAD library that damages some of what process_vm_readv reads, as $GARBLE_SEED decides. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ONE_READ_IN = 40, TABLE_NAME_SIZE = 95 };

/* The same address is damaged in the same way each time, so a pointer to itself makes a lasting cycle. */
static void garble(uint8_t *bytes, size_t size, uint64_t address, uint64_t seed)
{
    uint64_t hash = (address + seed) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9 >> 16;
    if (hash % ONE_READ_IN)
        return;
    hash /= ONE_READ_IN;
    size_t at = hash / 8 % size & ~(size_t)3, length = size - at < 8 ? size - at : 8;
    uint64_t old = 0;
    memcpy(&old, bytes + at, length);
    const uint64_t values[8] = {0,       UINT64_MAX, INT32_MAX, address, address - hash % 64 * 8,
                                old + 8, old + 1,    hash};
    memcpy(bytes + at, &values[hash % 8], length);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    ssize_t size = syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
    const char *seed = getenv("GARBLE_SEED");
    /* Damage to libjvm's own tables mostly ends the reading early, so only one seed in four does that. */
    bool is_table = size == TABLE_NAME_SIZE || (size > 0 && local->iov_len > 100000);
    if (seed && size > 0 && local_count == 1 && (!is_table || strtoull(seed, NULL, 10) % 4 == 0))
        garble(local->iov_base, (size_t)size, (uint64_t)remote->iov_base, strtoull(seed, NULL, 10));
    return size;
}
