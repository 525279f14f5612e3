/* Judges whether a running thread may be stopped. /proc does not show which call such a thread is in, so this
 * goes by the calls that it sleeps in and by the bytes that it moves. */
#pragma once

#include "hstack/capture/call_effects.h"
#include "hstack/os/proc_files.h"

#include <time.h>

enum stop_safety {
    SAFETY_TOO_YOUNG, /* it has not done enough yet to tell */
    SAFETY_UNWATCHED, /* it needs more calls of stop_risk_watch */
    SAFETY_HARMFUL,
    SAFETY_LIKELY,  /* it makes calls, but none was seen that a stop could cut */
    SAFETY_CERTAIN, /* it hardly enters the kernel */
};

static inline bool stop_is_safe(enum stop_safety safety)
{
    return safety >= SAFETY_LIKELY;
}

/* All zeros is a thread of which nothing is known. */
struct stop_risk {
    enum stop_safety safety;
    uint64_t judged_at, harmful_until;
    bool is_starting;     /* at that verdict */
    uint64_t forks_until; /* it was seen with a child, so it may be in the midst of another fork */
    uint64_t first_look;
    unsigned looks;
    bool was_seen_asleep; /* since the first of those looks */
    uint64_t sleeps;      /* before that look, without those that our stops caused */
    struct task_io io;
    struct cuttable_descriptors descriptors;
    uint64_t listed_at, listing_time;
    uint64_t socket_since; /* when a listing showed a blocking socket, after one that showed none */
};

struct stop_risk_facts {
    const struct task_stat *stat;
    clockid_t process_clock;
    uint64_t own_stops;
    bool is_mostly_in_kernel;
    bool has_siblings;
};

enum stop_safety stop_risk_judge(struct stop_risk *risk, struct proc_files *proc,
                                 struct stop_risk_facts facts);

/* Whether a reason against a stop is known, without judging a thread that may seldom run. */
bool stop_risk_is_known(const struct stop_risk *risk, struct task_id task, bool has_siblings);

/* A stop counts as a sleep at once, but as ours only when its result has come. */
enum { STOPS_UNDER_WAY = 3 };

/* The time to leave between two looks at a thread. */
enum { WATCH_PAUSE_NS = 30000 };

/* Looks once at what the thread is asleep in, if anything. False once it needs no more looks. */
bool stop_risk_watch(struct stop_risk *risk, struct proc_files *proc, const struct arch *arch);

void stop_risk_note_sleep(struct stop_risk *risk, struct task_id task, const struct snapshot *asleep);
void stop_risk_note_stop(struct stop_risk *risk, const struct snapshot *stopped, enum call_repair repair);
