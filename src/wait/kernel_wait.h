/* What the kernel's function that a thread sleeps in, its wchan, says of the file that it waits on. */
#pragma once

#include "hstack/os/procfs.h"

enum kernel_wait {
    SLEEPS_ELSEWHERE, /* or the kernel does not say */
    SLEEPS_ON_EMPTY_PIPE,
    SLEEPS_ON_FULL_PIPE,
    SLEEPS_ON_SOCKET,
    SLEEPS_ON_SOCKET_OR_DEVICE,
    SLEEPS_IN_FIFO_OPEN,
};

enum kernel_wait kernel_wait_read(struct task_id task);
