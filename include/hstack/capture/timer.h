/* Has the kernel copy a running thread from a timer interrupt. The thread is never stopped. */
#pragma once

#include "hstack/perf/perf_event.h"

/* The most stack that the kernel copies, less room for the rest of a record. */
enum { TIMER_STACK_SIZE = 63 << 10, REPEATING_STACK_SIZE = 32 << 10 };

struct timer_options {
    bool user_only; /* all that perf_event_paranoid 2 allows: the interrupt is tried again until it finds user
                       code */
    bool kernel_frames;
    uint64_t period; /* unless 0, it needs no arming, and fires after each such stretch of CPU time */
};

struct timer;

struct timer_shot {
    uint64_t time;
    bool is_late; /* the thread was off its CPU for a while after the timer was armed */
    bool in_kernel;
    struct snapshot snapshot; /* valid until the timer is used again */
};

/* NULL and errno if the kernel does not allow it. */
struct timer *timer_open(pid_t tid, struct timer_options options);
void timer_close(struct timer *timer);

/* Asks for one shot, a few microseconds plus `extra_delay` of the thread's CPU time from now. */
void timer_arm(struct timer *timer, uint64_t extra_delay);

void timer_set_period(struct timer *timer, uint64_t period);

/* False until the shot has been taken. Makes no system call. */
bool timer_take(struct timer *timer, struct timer_shot *shot);
