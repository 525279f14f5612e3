/* Keeps the method of each active thread up to date: the timer, stops, both or neither. */
#pragma once

#include "cpu_timer.h"
#include "poller.h"

struct thread_methods {
    struct thread_reader *reader;
    struct cpu_timer *timer;
    VECTOR(struct live_thread *) unwatched; /* they are not stopped until their sleeps have been seen */
};

/* Chooses the method of each active thread, and has the timer cover those that use it. */
void thread_methods_choose(struct thread_methods *methods, const struct poller *poller);

/* Looks once at each thread that has yet to be watched. False if there is none left. */
bool thread_methods_watch(struct thread_methods *methods);
