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
    bool is_starting;     /* in its first second, when it was last asked about */
    uint64_t forks_until; /* it was seen with a child, so it may be in the midst of another fork */
    uint64_t first_look;
    unsigned looks;
    bool was_seen_asleep; /* since the first of those looks */
    uint64_t sleeps;      /* before that look, without those that our stops caused */
    uint64_t slept_at;    /* or 0; the sleeps of starting up do not count */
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

/* What a planned stop takes for granted. The thread can turn to long transfers before that stop begins, so
 * the helper checks this last of all. */
struct stop_premise {
    bool is_set;
    uint64_t expires_at;
    struct task_io io; /* at the verdict */
    struct cuttable_descriptors descriptors;
    uint64_t most_sleeps; /* by the kernel's count, which has the stops too; UINT64_MAX for any */
};

/* `voluntary_switches` is the kernel's latest count of its sleeps. The stop should have begun by `due_at`. */
struct stop_premise stop_risk_premise(const struct stop_risk *risk, uint64_t voluntary_switches,
                                      uint64_t due_at);
bool stop_premise_holds(const struct stop_premise *premise, struct proc_files *proc);

/* Whether a reason against a stop is known, without judging a thread that may seldom run. */
bool stop_risk_is_known(const struct stop_risk *risk, struct task_id task, bool has_siblings);

/* A stop counts as a sleep at once, but as ours only when its result has come. */
enum { STOPS_UNDER_WAY = 3 };

/* The time to leave between two looks at a thread. */
enum { WATCH_PAUSE_NS = 30000 };

/* Looks once at what the thread is asleep in, if anything. False once it needs no more looks. */
bool stop_risk_watch(struct stop_risk *risk, struct proc_files *proc, const struct arch *arch);

/* It has slept since the poll before, whether or not that was seen. */
void stop_risk_note_switch(struct stop_risk *risk, uint64_t now);
void stop_risk_note_sleep(struct stop_risk *risk, struct task_id task, const struct snapshot *asleep);
void stop_risk_note_stop(struct stop_risk *risk, const struct snapshot *stopped, enum call_repair repair);
