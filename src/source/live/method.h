/* Chooses how to sample a thread while it is on a CPU. */
#pragma once

#include "hstack/source/sampler.h"

enum timer_reach { TIMER_NONE, TIMER_USER_CODE, TIMER_ALL_CODE };

struct method_facts {
    enum method asked;
    enum timer_reach timer;
    bool is_stop_safe;
    bool is_traced;       /* by someone else */
    bool is_deep;         /* the timer's copy does not hold its stack */
    bool has_heap_frames; /* an interpreter's, which the timer cannot copy */
    bool is_steady;       /* it seldom sleeps */
    bool can_displace;    /* a helper can take its CPU, and can tell that it did */
    bool uses_kernel;     /* enough of its CPU time to matter */
    bool is_high_rate;    /* a stop in every slot would slow a thread that is not steady */
};

enum stop_kind {
    STOPS_NONE,
    STOPS_DISPLACED, /* a helper wakes on a CPU, and stops the thread that was there */
    STOPS_REMOTE,    /* from any CPU; such a stop tends to land in the thread's next system call */
};

struct method_choice {
    bool uses_timer;
    enum stop_kind stops;  /* beside a timer, only those count that land in a system call */
    enum trace_end cause;  /* of any CPU time that is left unsampled */
    bool copies_only_heap; /* the helper displaces it, and does not stop it */
};

struct method_choice method_choose(struct method_facts facts);
