/* The three ways to read a thread. Each leaves its finding in the thread's `trace` and `wait`. */
#pragma once

#include "hstack/capture/ptrace_helper.h"
#include "hstack/source/sampler.h"
#include "hstack/unwind/unwinder.h"
#include "sitting.h"
#include "watched.h"

struct reader {
    const struct sampler_options *options;
    struct profile *profile;
    struct walk walk;
    struct ptrace_helper *holder;
    bool holds_from_thread;
    uint8_t *buffer;
    size_t buffer_size;
    struct sitting *sitting; /* single snapshots: the copy behind the last finding */
};

/* A runnable thread may wait this long for a CPU: more than a cgroup's usual throttling period. */
#define SHOT_DEADLINE (250 * MILLISECOND)

enum reading {
    READ_DONE,
    READ_RUNNING, /* it does not sleep */
    READ_ASLEEP,  /* it does not run */
    READ_AGAIN,   /* the copy was too short, or the code has changed */
    READ_UNSAFE,  /* a stop could harm it just now */
    READ_GONE,
    READ_REFUSED,
};

void reader_init(struct reader *reader, struct profile *profile, const struct sampler_options *options);
void reader_free(struct reader *reader);

/* Stops the thread only if its stack needs that and its call cannot tell. */
enum reading read_asleep(struct reader *reader, struct watched_thread *thread);

/* With ptrace; unless that could cut a transfer short, and then without a stop or not at all. */
enum reading read_running(struct reader *reader, struct watched_thread *thread);

/* Opens the thread's timer if need be, and arms it. False if the kernel does not allow one. */
bool arm_timer(struct reader *reader, struct watched_thread *thread, bool user_only);
bool await_shot(struct watched_thread *thread, uint64_t deadline, struct timer_shot *shot);

/* With READ_AGAIN the trace is cut short, and ptrace can do better. */
enum reading read_shot(struct reader *reader, struct watched_thread *thread, const struct timer_shot *shot);

/* An empty trace, which says why. */
enum reading read_nothing(struct reader *reader, struct watched_thread *thread, enum trace_end why);
