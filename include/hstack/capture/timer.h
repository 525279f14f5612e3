/* Has the kernel copy one running thread from a timer interrupt, now. The thread is never stopped. */
#pragma once

#include "hstack/perf/perf_event.h"

struct timer;

/* NULL and errno if the kernel allows no timer. Where it allows one for user code only, takes that. */
struct timer *timer_open(pid_t tid);
void timer_close(struct timer *timer);

/* False until the thread has run for a moment. The snapshot is valid until the timer is closed. */
bool timer_take(struct timer *timer, struct snapshot *snapshot);
