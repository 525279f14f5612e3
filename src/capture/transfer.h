/* The calls that move bytes through a descriptor, and which of them a ptrace stop can cut short. */
#pragma once

#include "hstack/os/procfs.h"
#include "hstack/os/syscall_table.h"

enum transfer_risk {
    /* A file or a block device, which sleeps uninterruptibly unless it is on FUSE. */
    TRANSFER_COMPLETES,
    /* It waits only before it moves a byte, and the kernel restarts it. */
    TRANSFER_RESTARTS,
    /* The same, but with a timeout it fails with EINTR or starts that timeout again. */
    TRANSFER_FAILS,
    /* It may return a short count, and making it again does no harm: /dev/urandom, /dev/zero, getrandom. */
    TRANSFER_REPEATABLE,
    /* It may return a short count, and those bytes have gone. */
    TRANSFER_CUTTABLE,
};

struct transfer {
    enum transfer_risk risk;
    bool is_on_socket;
    bool waits_for_all; /* it has MSG_WAITALL, or asks for several messages */
    uint64_t size;      /* the result of a whole transfer; UINT64_MAX if that could not be read */
};

/* For a row that reads, writes, copies or gets random bytes. It does not allocate. */
struct transfer transfer_describe(struct task_id task, const struct snapshot *snapshot,
                                  const struct syscall_row *row);
