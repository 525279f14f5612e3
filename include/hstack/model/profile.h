/* All that is known of a target. Every source fills one, and every view reads one. It owns all that it lists.
 * Lists only grow, and their objects never move. */
#pragma once

#include "hstack/base/error.h"
#include "hstack/base/hash_index.h"
#include "hstack/model/task.h"
#include "hstack/model/timeline.h"
#include "hstack/model/trace.h"
#include "hstack/model/usage.h"
#include "hstack/model/wait.h"

/* Recordings store these numbers. */
enum thread_state {
    STATE_RUNNING = 0,  /* on a CPU */
    STATE_RUNNABLE = 1, /* waiting for one */
    STATE_WAITING = 2,
    STATE_COUNT
};

struct process {
    uint32_t id;
    pid_t pid;
    const char *name; /* interned */
    uint32_t thread_count;

    /* Interned, the latest seen, and NULL where unknown. */
    const char *title;        /* what it wrote over its arguments, up to the first option */
    const char *command_line; /* it can hold secrets, so it is never saved */
    uint64_t rss, first_rss;  /* in bytes, now and at the start of the run; 0 if unknown, or not alive then */
};

/* The tid and the name of the thread that takes the unsampled CPU time of a process's ended tasks. */
#define ENDED_TASKS_TID 0
#define ENDED_TASKS_NAME "[short-lived]"

struct thread {
    uint32_t id;
    struct process *process;
    pid_t tid;
    uint32_t number;   /* from 1 within its process: the 2 of "Thread 2" */
    const char *name;  /* interned; the latest seen */
    char state_letter; /* as in top; the latest seen, or 0 */
    bool ended;
    bool has_runtime_name; /* its language's, which the kernel's does not replace */
    int signal;            /* in a core file, the signal that it got; or 0 */

    struct usage usage;
    struct event_count *counts; /* one for each of the profile's events, or NULL */

    struct tally *latest;     /* NULL until its first snapshot */
    struct call_list *detail; /* single snapshots: its stack with values and tail calls; or NULL */
    sample_runs timeline;     /* empty unless the profile keeps timelines */
};

/* The snapshots that found one thread in one place. Views that only count need nothing else. */
struct tally {
    struct tally_key {
        struct thread *thread;
        const struct trace *trace;
        const struct wait *wait; /* NULL unless waiting, and where unknown */
        uint64_t state;          /* an enum thread_state, widened so that the key has no padding */
    } key;
    uint32_t id;
    uint64_t count;        /* of snapshots; see snapshots_in_sample */
    uint64_t weight;       /* shares come from this: nanoseconds, or events where `sampled_event` is set */
    double weight_squares; /* summed over its samples, for margins of error */
};

struct sample {
    uint64_t time; /* since the start of the run */
    uint64_t weight;
    const struct tally *tally;
    enum sample_link link;
};

/* How the run went. */
struct run_facts {
    bool single; /* one snapshot of each thread, as from `hstack PID` or a core file */
    const char
        *sampled_event;  /* interned: what weights count. NULL for time, with waiting threads seen too */
    uint64_t started_at; /* CLOCK_REALTIME */
    uint64_t duration;
    uint64_t interval;                         /* between ticks, on average; 0 where there are none */
    uint64_t ticks, missed_ticks;              /* missed ticks are filled in, and count in both */
    uint64_t total_lateness, longest_lateness; /* of ticks */
    uint64_t timer_reads, ptrace_reads;        /* how running threads were read */
    uint64_t total_hold, longest_hold;         /* of the ptrace reads */
    uint64_t lost_samples;
    uint64_t unreadable_processes;
    bool drops_missed_ticks;  /* in a recording of release 0.1.0: `ticks` lacks them, and no sample fills them
                               */
    const char *host;         /* interned; NULL if unknown */
    uint64_t children_cpu_ns; /* of descendants that are not selected; a lower bound */
    const char *trigger;      /* interned: what set off this capture of --when; or NULL */
    uint64_t triggered_at;    /* since the start of the run */
};

/* How many snapshots a sample counts for: 1, unless it fills a gap of several intervals. */
static inline uint64_t snapshots_in_sample(const struct run_facts *run, uint64_t weight)
{
    bool fills_gap =
        weight > run->interval && run->interval && !run->sampled_event && !run->drops_missed_ticks;
    return fills_gap ? (weight + run->interval / 2) / run->interval : 1;
}

/* Callbacks for the progress of a run. Embed it in your own struct; any function may be NULL. */
struct listener {
    void (*thread_added)(struct listener *listener, struct thread *thread);
    void (*thread_ended)(struct listener *listener, struct thread *thread);
    void (*sample_added)(struct listener *listener, const struct sample *sample);
    /* No thread is stopped now, so slow work such as writing goes here. An error ends the run. */
    struct error *(*tick_ended)(struct listener *listener);
};

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct profile {
    struct run_facts run;
    struct usage total; /* of all threads, those too short-lived for any tick included */
    VECTOR(struct process *) processes;
    VECTOR(struct thread *) threads;
    VECTOR(struct module *) modules;
    VECTOR(struct site *) sites;
    VECTOR(struct trace *) traces;
    VECTOR(struct peer_list *) peer_lists;
    VECTOR(struct wait *) waits;
    VECTOR(struct tally *) tallies;
    VECTOR(struct event) events;
    VECTOR(struct deadlock) deadlocks;
    VECTOR(const char *) notes; /* interned lines that the reader should see, each once */
    VECTOR(struct target_root *) roots;

    enum tasks_wanted tasks_wanted;
    task_group_table task_groups; /* its rows can move */

    /* Only views with a time axis set this. Samples of one thread are in order; those of several, nearly. */
    bool keeps_samples;
    VECTOR(struct sample) samples;

    /* For stalls, and for parts of the run. Timelines end where `timeline_runs` has reached its limit. */
    bool keeps_timelines;
    size_t timeline_runs;
    uint64_t timelines_end_at; /* 0 while they are whole */

    /* Set in a part of a run: the profile that it was copied from, and where in that it starts. */
    const struct profile *whole;
    uint64_t start_in_whole;

    uint64_t counted_cpu_ns; /* a live run's CPU time so far, by the scheduler's counts of each tick */

    VECTOR(struct listener *) listeners;
    struct hash_index site_index, trace_index, peer_index, wait_index, tally_index;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

struct process *profile_add_process(struct profile *profile, pid_t pid, const char *name);
struct thread *profile_add_thread(struct profile *profile, struct process *process, pid_t tid,
                                  const char *name);
void profile_end_thread(struct profile *profile, struct thread *thread);

/* Works out `is_system` from the kind and the path. */
struct module *profile_add_module(struct profile *profile, enum module_kind kind, const char *path);

/* Takes over the root's descriptor and groups. */
const struct target_root *profile_add_root(struct profile *profile, struct target_root root);

/* Each of these finds the equal object, or adds it. */
struct site *profile_site(struct profile *profile, struct module *module, uint64_t address);
const struct trace *profile_trace(struct profile *profile, const struct frame *frames, size_t depth,
                                  enum trace_end end);
/* NULL if there are none. */
const struct peer_list *profile_peers(struct profile *profile, const struct peer *peers, size_t count);
const struct wait *profile_wait(struct profile *profile, const struct wait *wait);
struct tally *profile_tally(struct profile *profile, struct tally_key key);

/* Counts one snapshot, and calls the listeners. */
void profile_add_sample(struct profile *profile, struct tally_key key, uint64_t time, uint64_t weight);
void profile_add_linked_sample(struct profile *profile, struct tally_key key, uint64_t time, uint64_t weight,
                               enum sample_link link);

/* Calls the listeners, and gives the first of their errors. */
struct error *profile_end_tick(struct profile *profile);

void profile_remove_listener(struct profile *profile, const struct listener *listener);

void profile_note(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);

/* Whether it is the pseudo-thread of ENDED_TASKS_TID. The idle task of a perf.data has tid 0 too. */
bool thread_is_ended_tasks(const struct thread *thread);

/* Without those pseudo-threads. */
size_t profile_thread_count(const struct profile *profile);

const char *thread_state_name(enum thread_state state);

/* In a new, unescaped string: `4082 "worker"`; the id alone where the name is unknown, as in a core file. */
char *thread_title(const struct thread *thread);
