/* The table of system calls: what each one waits on, and how the kernel ends it for a signal or a ptrace
 * stop. */
#pragma once

#include "hstack/arch/arch.h"

enum syscall_object {
    ON_NOTHING,
    ON_DESCRIPTOR,      /* the first argument */
    ON_POLL_ARRAY,      /* struct pollfd[], and its length */
    ON_DESCRIPTOR_SETS, /* as select takes them */
    ON_PATH,            /* the first argument */
    ON_PATH_AT,         /* the second argument */
    ON_FUTEX,
    ON_CHILD,
};

enum syscall_interruption {
    /* Sleeps uninterruptibly, except on FUSE, a FIFO or a device. */
    CALL_COMPLETES,
    /* The kernel restarts it with the same arguments and the same deadline. */
    CALL_RESTARTS,
    /* Fails with EINTR before it has had any effect. Socket calls do so only if the socket has a timeout. */
    CALL_FAILS,
    /* These three may go on as restart_syscall, depending on their timeout. */
    CALL_POLLS,
    CALL_SLEEPS,
    CALL_WAITS_ON_FUTEX,
    /* These may return a short count, depending on the descriptor, the size and the flags. */
    CALL_READS,
    CALL_WRITES,
    CALL_COPIES,
    CALL_GETS_RANDOM,
    /* These may return before all the completions that were asked for. */
    CALL_ENTERS_RING,
    CALL_GETS_EVENTS,
};

/* How a transfer gives its size. */
enum syscall_size { SIZE_IN_BYTES, SIZE_IN_IOVECS, SIZE_IN_MSGHDR, SIZE_IN_MESSAGES };

struct syscall_row {
    const char *names; /* separated by spaces */
    enum syscall_object object;
    enum syscall_interruption interruption;
    enum syscall_size size;
    /* Indexes of arguments. An array of iovecs comes just before its length. No call has its MSG_ flags
     * first, so 0 there means that it has none. */
    unsigned size_argument, flags_argument, descriptor_argument;
};

/* NULL if the call is not active, or not in the table. It does not allocate. */
const struct syscall_row *syscall_table_find(const struct arch *arch, const struct system_call *call);
const struct syscall_row *syscall_table_find_name(const char *name);
