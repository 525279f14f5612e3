/* What a Java thread waits for: a monitor, a lock of java.util.concurrent, or the end of another thread. */
#pragma once

#include "hstack/model/wait.h"
#include "threads.h"

/* False, with the wait as it was, for any other wait. `owner` gets a tid, or 0. */
bool java_explain_wait(struct java_threads *threads, uint64_t thread, struct wait *wait, pid_t *owner);
