/* The live processes and threads that the sampler follows. */
#pragma once

#include "hstack/capture/stack_copy.h"
#include "hstack/capture/stop_effects.h"
#include "hstack/capture/timer.h"
#include "hstack/os/proc_files.h"
#include "hstack/os/process_list.h"
#include "hstack/wait/wait.h"

/* What a stop could do to a thread's long reads and writes. */
struct stop_risk {
    uint64_t judged_at;
    uint64_t user_ticks, system_ticks; /* at that time */
    bool is_mostly_in_kernel;
    struct task_io reads;
    bool reads_device;
    uint64_t seen_in_transfer_at;
    bool was_cut;
    uint64_t forks_until; /* it was seen with a child, so it may be in the midst of another fork */
};

struct watched_thread {
    /* What every tick reads comes first. */
    struct thread *thread; /* NULL once it has ended */
    const struct trace *trace;
    const struct wait *wait;
    struct schedstat progress;
    bool is_asleep;    /* `trace` and `wait` stand for as long as `progress` stays the same */
    uint64_t moved_at; /* when it was last seen to have run; 0 for never */

    struct watched_process *process;
    struct proc_files proc;
    struct stack_plan plan;
    uint64_t start_ticks, named_at;
    pid_t inner_tid; /* 0 until asked for */

    /* The last stop while it slept. Going back to sleep does not make it worth another. */
    struct {
        uint64_t sp, pc, runs;
        const struct trace *trace;
    } stopped;

    bool has_values_in_registers; /* a single snapshot would show more arguments after a stop */

    struct timer *timer;
    bool is_deep;                /* the timer's copy would not hold its stack */
    VECTOR(uint64_t) owed_ticks; /* times at which it was running, and that wait for the timer's shot */
    struct schedstat progress_when_armed;
    uint64_t armed_at;
    uint64_t prompt_shots;   /* in a row */
    struct timer *metronome; /* see steady.h */
    uint64_t metronome_started_at;
    unsigned shot_generation; /* of the maps: a shot says nothing of code that was mapped after it */

    bool makes_system_calls;
    bool is_restless; /* it sleeps and wakes thousands of times a second */
    uint64_t stopped_at, runs_when_stopped;
    bool was_seen;
    bool is_queued; /* it was waiting for a CPU at the first of the owed ticks */
    uint64_t involuntary_switches;
    struct stop_risk risk;
};

struct watched_process {
    struct process *process;
    struct address_space *space;
    struct code_map *map;
    struct thread_finder finder;
    bool named;
    struct id_list only;

    VECTOR(struct watched_thread *) threads; /* by id; those that have ended stay while they are listed */
    size_t live_count, listed_count;
    int task_folder;
    bool has_lost_thread;

    clockid_t clock;
    int64_t cpu_of_others; /* the part of that clock that no live thread accounts for */
    uint64_t scanned_at, next_refresh;
    struct error *refusal; /* for the sampler to report */
};

/* Takes over the entry's list of threads. */
struct error *watched_process_open(struct image_store *store, struct process_entry *entry,
                                   struct watched_process **out);
void watched_process_close(struct watched_process *process);

/* Adds the threads born since the last call. True if there were any. */
bool watched_process_list_threads(struct watched_process *process);

/* Reads the maps again, at a pace that costs little. */
void watched_process_refresh(struct watched_process *process, uint64_t now);

/* Takes the name and the maps of the program that it has just become. */
void watched_process_note_exec(struct watched_process *process);

/* Also notes its name and state. False if the thread has ended. */
bool watched_thread_stat(struct watched_thread *thread, struct task_stat *stat);

void watched_thread_end(struct watched_thread *thread);

struct watched_thread *watched_thread_find(const struct watched_process *process, pid_t tid);
