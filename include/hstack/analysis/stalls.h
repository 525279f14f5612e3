/* Stalls and spikes, found in the threads' timelines. docs/stalls.md defines both. */
#pragma once

#include "hstack/analysis/waits.h"

/* With fewer snapshots, a stall cannot be told from a few short jobs in a row. */
enum { FEWEST_STALL_SAMPLES = 7 };

enum stall_kind { KIND_STALL, KIND_SPIKE };

struct stall {
    enum stall_kind kind;
    const struct thread *thread; /* of a spike: the one that used the most CPU */
    uint64_t start, length;      /* in the time of the timelines */
    bool is_cut;                 /* they begin, end or have a gap beside it: it may be longer */
    uint32_t unseen_sleeps;      /* in this many of its samples, it may have slept in an unknown place */
    double cpu_percent, usual_cpu_percent; /* of a spike, over all threads */
};

struct stalls {
    VECTOR(struct stall) list;
};

/* The shortest stall that a report of this run lists. */
uint64_t stall_least_length(const struct run_facts *run);

/* Appends one thread's stalls of at least this length that end after `since`. It looks up no names. Returns
 * whether the thread is a worker whose every job is long. */
bool thread_find_stalls(const struct thread *thread, uint64_t least_length, uint64_t since,
                        struct stalls *stalls);

/* All stalls and spikes, by their start. For a part of a run, those of the whole that reach into the part:
 * their threads and times are the whole's. */
struct stalls stalls_find(const struct profile *profile);
void stalls_free(struct stalls *stalls);

void stalls_sort_by_start(struct stalls *stalls);

/* Leaves that many, the longest first. */
void stalls_keep_longest(struct stalls *stalls, size_t count);

/* Why the profile cannot show every kind of stall, in a new string; or NULL. */
char *stalls_limitation(const struct profile *profile);

enum { MOST_OF_STALL = 75 }; /* percent */

/* What the thread did for most of a stall. */
struct stall_cause {
    enum thread_state state;
    struct amount all, in_state;
    struct wait_rows waits; /* of the samples in that state, unless it is running */

    /* These calls may be placeholders. */
    enum thread_state ranked_state;
    struct amount ranked;         /* the samples in that state, which the amounts below are part of */
    struct weighted_call line;    /* that held the thread */
    struct weighted_call hottest; /* the innermost line outside system code; it may be the same */
    VECTOR(struct call) callers;  /* of `line`, as far as most samples have them; no system code */
};

struct stall_cause stall_explain(const struct profile *profile, const struct stall *stall);
void stall_cause_free(struct stall_cause *cause);

/* "running", or "waiting for mutex ledger_lock", in a new string. */
char *stall_cause_describe(const struct stall_cause *cause);

/* Since the start of the profile; negative if a part starts within the stall. */
static inline int64_t stall_start_in(const struct profile *profile, const struct stall *stall)
{
    return (int64_t)(stall->start - profile->start_in_whole);
}
