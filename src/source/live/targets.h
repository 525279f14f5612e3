/* The live processes and threads that the sampler follows. */
#pragma once

#include "hstack/capture/stack_copy.h"
#include "hstack/capture/stop_risk.h"
#include "hstack/model/heap_copy.h"
#include "hstack/os/process_list.h"
#include "hstack/source/source.h"
#include "hstack/wait/wait.h"
#include "method.h"
#include "thinning.h"
#include "time_account.h"

/* How a thread has spent its last second or so of CPU time. */
struct thread_load {
    double cpu_ns, sleeps;
    double user_ticks, system_ticks;
};

struct live_thread {
    struct thread *thread;
    struct live_process *process;
    uint64_t ended_at; /* the tick that found it gone, or 0 */

    /* The latest poll. While it is asleep, `trace` and `wait` hold for as long as `progress` is the same. */
    bool is_asleep;
    bool awaits_stop; /* its stack needs one, and there was no time for it */
    const struct trace *trace;
    const struct wait *wait;
    struct system_call call;
    struct schedstat progress;
    struct schedstat counted; /* the totals that its account has */
    bool has_gained_cpu;      /* since the poll before */
    uint64_t polled_at, recheck_at;
    uint64_t moved_at;     /* when it was last seen to have run; 0 if it is idle */
    double cpu_before_run; /* in slots */
    struct time_account account;
    struct method_choice method;

    struct proc_files proc;
    struct task_stat stat;
    struct thread_load load;
    uint64_t voluntary_switches; /* at the latest poll that found it awake */
    uint64_t sleeps, own_stops;  /* the kernel counts a stop as a sleep, and `sleeps` leaves those out */
    pid_t inner_tid;             /* 0 until asked for */
    const char *runtime_name;    /* what its language calls it, or NULL */
    uint64_t next_naming;

    struct stack_plan plan;
    struct heap_plan *heap_plan; /* NULL until it has had one */
    struct address_span stack;
    struct stop_risk risk;
    unsigned deep_samples;
    bool is_traced, has_met_timer;
    struct thinning thinning;

    /* The last stop while it slept. Going back to sleep does not make it worth another. */
    struct {
        uint64_t sp, pc, runs;
        uint64_t sleeps; /* its count once it is back in its sleep */
        const struct trace *trace;
    } stopped;
};

/* The CPU time of a process that its live threads do not account for, in slots. */
struct ended_tasks {
    struct thread *thread; /* NULL until it has any unsampled time */
    double booked;         /* in any way, or from before the run */
    double samples, last_debt;
};

struct live_process {
    struct targets *targets;
    struct process *process;
    pid_t parent;
    bool named, has_baseline;
    bool is_born; /* during the run */
    struct id_list only;

    struct address_space *space; /* NULL for one that has only been seen in samples */
    struct code_map *map;
    struct thread_finder finder;
    uint64_t next_refresh;

    VECTOR(struct live_thread *) threads; /* by id */
    size_t live_count, listed_count;
    int task_folder;
    bool has_lost_thread;

    clockid_t clock;
    int64_t cpu_of_others; /* the part of that clock that no live thread accounts for */
    uint64_t scanned_at;
    struct ended_tasks ended;
    struct error *refusal; /* to be reported */
};

struct targets {
    struct image_store *store;
    struct profile *profile;
    struct source *source;                   /* takes the failures */
    VECTOR(struct live_process *) processes; /* by id */
    struct account_totals totals;
    uint64_t slot; /* the first of a thread that is found now */
    bool takes_children;
    uint64_t start_ticks; /* a task that started later was born during the run */
};

/* Takes over the entry's list of threads. NULL if the process cannot be read, which is reported. */
struct live_process *targets_open_process(struct targets *targets, struct process_entry *entry);

/* Takes over the error. It is shown if the user named the process, and else counted. */
void targets_report(struct targets *targets, struct error *error, bool named);

struct live_thread *targets_find(const struct targets *targets, struct task_id task);
struct live_process *targets_find_process(const struct targets *targets, pid_t pid);

/* The thread that a sample came from, which is added if it is new. It may have ended already. */
struct live_thread *targets_add_sampled(struct targets *targets, struct task_id task, pid_t parent,
                                        const char *process_name, const char *name);

/* Frees the threads of a process that ended before `time`. */
void targets_remove_ended_threads(struct live_process *process, uint64_t time);

/* Reports why it could not be read, if so, and frees it. */
void targets_remove_process(struct live_process *process);
void targets_free(struct targets *targets);

/* Opens its address space, unless it is open. False if the process has ended or may not be read. */
bool live_process_attach(struct live_process *process);

/* Adds the threads born since the last call. True if there were any. */
bool live_process_list_threads(struct live_process *process);

/* Reads the maps again, at a pace that costs little. */
void live_process_refresh(struct live_process *process, uint64_t now);

/* Updates its `stat`, name and load. False if the thread has ended. */
bool live_thread_stat(struct live_thread *thread);

/* Whether the last stop in its sleep explains all that it has run since, by this count of its runs. */
bool live_thread_ran_only_for_stop(struct live_thread *thread, uint64_t runs);

/* It seldom sleeps. */
bool live_thread_is_steady(const struct live_thread *thread);
bool live_thread_is_mostly_in_kernel(const struct live_thread *thread);

/* A helper can take its CPU, and can tell that it did. */
bool live_thread_can_be_displaced(const struct live_thread *thread);

/* Notes whether a stack was too deep for the timer's copy. A thread is deep while most of its stacks are. */
void live_thread_note_depth(struct live_thread *thread, bool is_too_deep);
bool live_thread_is_deep(const struct live_thread *thread);

/* Its id in the PID namespace of its process, which must be attached. */
pid_t live_thread_inner_tid(struct live_thread *thread);

/* For the frames that an interpreter keeps for it in the heap; NULL if there are none. */
const struct heap_plan *live_thread_heap_plan(struct live_thread *thread);

/* Takes the kernel's name for it. A name from its language's runtime goes before that. */
void live_thread_rename(struct live_thread *thread, const char *name);

/* With `is_refused`, it goes on but may not be read. */
void live_thread_end(struct live_thread *thread, bool is_refused, uint64_t now);
