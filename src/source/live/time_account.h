/* Divides one thread's time into slots, and gives each slot one state and one stack.
 *
 * A slot is on a CPU if a sample fell there. The scheduler's totals say how many of the others were runnable,
 * and how much CPU time the samples have missed. The rest were spent asleep. All amounts are in slots. */
#pragma once

#include "hstack/model/profile.h"

/* What one look at the thread found, and what the scheduler has counted since the look before. */
struct account_poll {
    uint64_t slot;
    const struct trace *trace; /* NULL unless it is asleep */
    const struct wait *wait;
    bool has_slept;  /* at any time since */
    bool is_unmoved; /* it has slept all the time since */
    double elapsed, cpu, queued;
    uint64_t runs;
    enum sample_link link;
};

struct account_sample {
    uint64_t slot;
    const struct trace *trace;
};

/* The sum over all threads. A shortfall of samples that is within chance for each thread can show here. */
struct account_totals {
    double cpu_debt, variance;
    double beyond_chance; /* the unsampled slots that chance could not explain */
};

struct time_account {
    uint64_t next_slot;
    VECTOR(struct account_poll) polls;     /* from the first that is in or after the next slot */
    VECTOR(struct account_sample) samples; /* that have no slot yet */

    double cpu_debt;   /* CPU time, less the samples and the unsampled slots */
    double queue_debt; /* time in the run queue, less the runnable slots */
    double rounding;   /* a debt of this much is paid with a whole slot; random, so that none is biased */
    double elapsed, cpu, queued, runs, variance;
    uint64_t running_slots;
    bool has_booked;

    const struct trace *latest; /* of the latest slot that had one */
    struct account_poll latest_sleep;
};

struct account_rules {
    uint64_t end;       /* book the slots before this one */
    uint64_t lag;       /* the scheduler's totals are taken to be complete for slots this far back */
    double stale_cpu;   /* how far the scheduler's CPU time of a running thread may be behind */
    bool may_merge;     /* a long gap may be booked as a few entries of many slots */
    bool has_ended;     /* the thread has: its last slot is only booked if something is known of it */
    bool is_unsampled;  /* no samples are being taken, so no shortfall is due to chance */
    bool has_exact_sum; /* the timer counts CPU time, so the totals are not subject to chance */
    enum trace_end cause;
};

struct account_entry {
    uint64_t slot, slots;
    enum thread_state state;
    const struct trace *trace; /* NULL if there is none, and then `end` says why */
    const struct wait *wait;
    enum trace_end end;
    enum sample_link link;
};

/* A shortfall of up to this many standard deviations is taken for chance. */
enum { CHANCE_DEVIATIONS = 3 };

struct time_account account_start(uint64_t slot, double rounding);
void account_free(struct time_account *account, struct account_totals *totals);

void account_add_poll(struct time_account *account, struct account_totals *totals, struct account_poll poll);
void account_add_sample(struct time_account *account, struct account_totals *totals,
                        struct account_sample sample);

/* Books the next slot. False if there is none, or if it has to wait for later polls. */
bool account_next(struct time_account *account, struct account_totals *totals,
                  const struct account_rules *rules, struct account_entry *entry);
